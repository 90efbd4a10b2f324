/* SPDX-License-Identifier: GPL-2.0-only */
/* How many branches the kernel took for a profiled workload. */
#ifndef SPECTOLL_MODEL_WORKLOAD_H
#define SPECTOLL_MODEL_WORKLOAD_H

#include "mitigation/table.h"
#include "result/result.h"

enum workload_event {
	WORKLOAD_SYSCALLS,
	WORKLOAD_SWITCHES,
	WORKLOAD_FAULTS,
	WORKLOAD_INTERRUPTS,
	WORKLOAD_EVENTS,
};

struct workload_branches {
	struct estimate by_event[WORKLOAD_EVENTS][BRANCHES];
	double unknown_calls; /* of kinds that the table lacks */
	double bytes; /* that the calls moved */
};

/* Also sets the totals in the profile's `branches`. Without system calls, there are none. */
struct workload_branches workload_count_branches(const struct result *result);

#endif
