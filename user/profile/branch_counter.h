/* SPDX-License-Identifier: GPL-2.0-only */
/* Counts a workload's kernel-mode branches with the PMU, and takes off those of the tracing. */
#ifndef SPECTOLL_PROFILE_BRANCH_COUNTER_H
#define SPECTOLL_PROFILE_BRANCH_COUNTER_H

#include "machine/pmu.h"
#include "profile/target.h"
#include "result/profile.h"

/* With no trusted event in `pmu`, it records nothing. */
struct branch_counter {
	struct pmu pmu;
	struct pmu_set set;
	double untraced_call[BRANCHES], traced_call[BRANCHES]; /* one of our own */
};

/* Call the first before system calls are traced, and the second while they are. */
void branch_counter_start(struct branch_counter *counter, const struct target *target);
void branch_counter_calibrate(struct branch_counter *counter);

/* The profile must have its events already. */
void branch_counter_record(const struct branch_counter *counter, double traced_calls,
			   struct profile *profile);
void branch_counter_free(struct branch_counter *counter);

#endif
