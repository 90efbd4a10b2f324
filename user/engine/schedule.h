/* SPDX-License-Identifier: GPL-2.0-only */
/* Who runs when: passes over the jobs in shuffled order, until each has enough or time is up. */
#ifndef SPECTOLL_ENGINE_SCHEDULE_H
#define SPECTOLL_ENGINE_SCHEDULE_H

#include "engine/share.h"

struct schedule {
	const struct run_request *request;
	struct plan *plan;
	struct pmu pmu;
	uint64_t random;
	double started; /* by now_seconds() */
	struct time_limits limits; /* set by schedule_run() */
	double due; /* the part of its share that each job should have had by now */
	size_t pass;
};

/* Fails only if it cannot go on at all. A job that fails is ended, and the rest go on. */
int schedule_run(struct schedule *schedule);

#endif
