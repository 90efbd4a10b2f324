/* SPDX-License-Identifier: GPL-2.0-only */
/* The machine that this program runs on. */
#ifndef SPECTOLL_MACHINE_MACHINE_H
#define SPECTOLL_MACHINE_MACHINE_H

#include "machine/cpus.h"

struct machine {
	struct machine_facts facts;
	struct topology *topology;
};

/* Missing or unreadable files leave facts unknown, and are no error. */
int machine_read(struct machine *machine);
void machine_free(struct machine *machine);

bool machine_has_flag(const struct machine *machine, const char *cpuinfo_flag);
/* A string in "mitigations", such as "conditional" for "ibpb"; "" if it is unknown. */
const char *machine_mitigation(const struct machine *machine, const char *key);
/* The present clock source, or "". */
void machine_clocksource(char *name, size_t bytes);

#endif
