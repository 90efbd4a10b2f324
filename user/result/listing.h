/* SPDX-License-Identifier: GPL-2.0-only */
/* What `spectoll list` answers. */
#ifndef SPECTOLL_RESULT_LISTING_H
#define SPECTOLL_RESULT_LISTING_H

#include "result/codec.h"

/* A benchmark, or an arm. */
struct entry {
	const char *id, *name, *per, *summary;
	struct flag in_default_run, changes_system;
	const char *control, *curve;
	bool available;
	bool for_other_kernels; /* the text leaves it out */
	const char *reason;
	struct kept kept;
};

struct listing {
	LIST(struct entry) benchmarks;
	LIST(struct entry) arms;
	struct kept kept;
};

extern const struct shape listing_shape;

#endif
