/* SPDX-License-Identifier: GPL-2.0-only */
/* What a priced profile may be called, and what must be said with it. */
#ifndef SPECTOLL_MODEL_IMPACT_H
#define SPECTOLL_MODEL_IMPACT_H

#include "model/workload.h"

/* The first of these for a name stands. */
int impact_leave_unpriced(struct profile *profile, const char *name, struct reason reason);

/* Gives the class, unless something unpriced could raise it. */
int impact_classify(struct profile *profile, const struct result *costs,
		    const struct workload_branches *branches);

/* Last, with or without a cost. */
int impact_add_caveats(struct profile *profile);

#endif
