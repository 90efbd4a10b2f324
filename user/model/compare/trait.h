/* SPDX-License-Identifier: GPL-2.0-only */
/* The distinct values that one fact took in the runs of each side. */
#ifndef SPECTOLL_MODEL_COMPARE_TRAIT_H
#define SPECTOLL_MODEL_COMPARE_TRAIT_H

#include "result/comparison.h"
#include "result/leaves.h"

struct trait {
	LIST(struct scalar) values[SIDES_AND_NOISE];
	double tolerance; /* numbers within this fraction of each other count as one */
};

/* Null is unknown, and adds no value. So are NULL and "". */
int trait_add(struct trait *trait, enum side side, struct scalar value);
int trait_add_text(struct trait *trait, enum side side, const char *text);
void trait_free(struct trait *trait);

/* The first value, or "". */
const char *trait_text(const struct trait *trait, enum side side);
/* The only value, a list of several, or null. */
struct scalar trait_value(const struct trait *trait, enum side side);

bool trait_mixed(const struct trait *trait, enum side side);
/* Whether both sides know it, and disagree. */
bool trait_differs(const struct trait *trait);
/* Whether the noise took a value that neither side did, though one of them knows it. */
bool trait_strays(const struct trait *trait);
/* Whether any two runs disagree. */
bool trait_varies(const struct trait *trait);

#endif
