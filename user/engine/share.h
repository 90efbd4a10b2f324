/* SPDX-License-Identifier: GPL-2.0-only */
/* How a run's time is divided. It is settled before anything is measured, so it biases nothing. */
#ifndef SPECTOLL_ENGINE_SHARE_H
#define SPECTOLL_ENGINE_SHARE_H

#include "engine/plan.h"

/* Each counts from the start of the run. */
struct time_limits {
	/* Until then, a row with few quiet rounds gets more. */
	double patience_seconds;
	/* Until then, so does a row that has too few for a figure. */
	double waiting_seconds;
	/* Until then, so does one that a crowded machine gave few tries. NAN if only counts limit.
	 */
	double budget_seconds;
};

/* Gives each job its share: the time that it gets while the machine is quiet. */
struct time_limits shares_assign(const struct run_request *request, struct plan *plan);

#endif
