// SPDX-License-Identifier: GPL-2.0-only
/* The list of arms. */
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/nearest.h"
#include "engine/arms/arm.h"
#include "machine/knob.h"

static const struct arm default_arm = { .name = "default", .summary = "the state as found" };
static const struct arm *registered[MAX_ARMS] = { &default_arm };
static size_t registered_count = 1;

void arms_register(const struct arm *arms, size_t count)
{
	assert(registered_count + count <= MAX_ARMS);
	for (size_t i = 0; i < count; i++)
		registered[registered_count++] = &arms[i];
}

const struct arm *arm_at(size_t index)
{
	return index < registered_count ? registered[index] : NULL;
}

const struct arm *arm_find(const char *name)
{
	struct nearest nearest = { .typed = name };

	for (size_t i = 0; i < registered_count; i++) {
		if (!strcmp(registered[i]->name, name))
			return registered[i];
		nearest_offer(&nearest, registered[i]->name);
	}
	failure_set("unknown arm '%s'; %s'spectoll list' shows them all", name,
		    nearest_hint(&nearest));
	return NULL;
}

static int select_one(const char *name, struct arm_list *list)
{
	const struct arm *arm = arm_find(name);
	char what[64];

	if (!arm)
		return -EINVAL;
	for (size_t i = 0; i < list->count; i++) {
		if (list->arms[i] == arm)
			return 0;
	}
	list->arms[list->count++] = arm;
	snprintf(what, sizeof(what), "the arm '%s'", name);
	return arm->enter_system ? knobs_check_allowed(what) : 0;
}

int arms_select(const char *const *names, size_t count, struct arm_list *list)
{
	int err = 0;

	*list = (struct arm_list){ .arms = { &default_arm }, .count = 1 };
	for (size_t i = 0; i < count && !err; i++)
		err = select_one(names[i], list);
	return err;
}

int arm_check(const struct arm *arm, const struct machine *machine)
{
	return arm->check ? arm->check(arm, machine) : 0;
}

int arm_enter_task(const struct arm *arm)
{
	return arm->enter_task ? arm->enter_task(arm) : 0;
}

int arm_enter_system(const struct arm *arm)
{
	return arm->enter_system ? arm->enter_system(arm) : 0;
}
