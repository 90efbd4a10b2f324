/* SPDX-License-Identifier: GPL-2.0-only */
/* What a flush costs the workload: how much longer its next slice runs. */
#ifndef SPECTOLL_PROFILE_REFILL_H
#define SPECTOLL_PROFILE_REFILL_H

#include "profile/tracer.h"
#include "result/profile.h"

/* Takes the tracer's slices and the workload's whole CPU time, and fills in the refill. */
int refill_record(struct tracer *tracer, double cpu_ns, struct refill *refill);

#endif
