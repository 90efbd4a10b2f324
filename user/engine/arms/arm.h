/* SPDX-License-Identifier: GPL-2.0-only */
/* An arm is a state that can be set within one boot. Each registers itself. */
#ifndef SPECTOLL_ENGINE_ARMS_ARM_H
#define SPECTOLL_ENGINE_ARMS_ARM_H

#include <stddef.h>

#include "machine/machine.h"

struct arm {
	const char *name;
	const char *summary;
	/*
	 * Fails, with the reason, if the arm is inactive here, or a parent has forced it on.
	 * -ENOSYS means that it is made for another kernel.
	 */
	int (*check)(const struct arm *arm, const struct machine *machine);
	/* For an arm of the task: runs in the child before exec. Reads the state back. */
	int (*enter_task)(const struct arm *arm);
	/* For an arm of the system: sets knobs (machine/knob.h), which knobs_restore() undoes. */
	int (*enter_system)(const struct arm *arm);
	const void *data;
};

void arms_register(const struct arm *arms, size_t count);
const struct arm *arm_at(size_t index); /* NULL past the last */
const struct arm *arm_find(const char *name); /* NULL sets the failure */

#define ARMS(table)                                                     \
	static void __attribute__((constructor)) register_##table(void) \
	{                                                               \
		arms_register(table, sizeof(table) / sizeof(table[0])); \
	}

#define MAX_ARMS 32

struct arm_list {
	const struct arm *arms[MAX_ARMS];
	size_t count;
};

/*
 * Gives "default", then each named arm once. Refuses an unknown name, and an arm of the system
 * unless knobs are allowed.
 */
int arms_select(const char *const *names, size_t count, struct arm_list *list);

/* These do nothing for an arm that lacks the hook. */
int arm_check(const struct arm *arm, const struct machine *machine);
int arm_enter_task(const struct arm *arm);
int arm_enter_system(const struct arm *arm);

#endif
