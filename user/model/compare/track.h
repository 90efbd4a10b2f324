/* SPDX-License-Identifier: GPL-2.0-only */
/* One row, followed through the runs: its figures, and what they are figures of. */
#ifndef SPECTOLL_MODEL_COMPARE_TRACK_H
#define SPECTOLL_MODEL_COMPARE_TRACK_H

#include "model/compare/roster.h"
#include "model/compare/series.h"
#include "model/compare/trait.h"
#include "result/run.h"

enum row_trait {
	/* No two runs may differ in these. */
	TRAIT_UNIT,
	TRAIT_DIRECTION,
	TRAIT_METRIC,
	TRAIT_MESSAGE_SIZE,
	/* The runs of one side may not. */
	TRAIT_CORE_TYPE,
	TRAIT_PLACEMENT,
	TRAIT_OPERATION,
	/* Of the runs that gave no figure. */
	TRAIT_STATUS,
	TRAIT_REASON,
	TRAITS,
};

struct counter_sums {
	const char *name;
	double sum[SIDES], count[SIDES];
};

struct track {
	const char *name;
	const char *id, *arm;
	struct series time, cycles;
	struct series clock; /* in GHz */
	struct trait traits[TRAITS];
	bool higher_is_better;
	bool by_wall_clock, failed; /* in some run */
	bool rate_limited[SIDES];
	struct roster counters;
};

struct track *tracks_find(const struct roster *tracks, const char *id, const char *arm);
/* Finds it, or adds it. NULL on failure. */
struct track *tracks_get(struct roster *tracks, const char *id, const char *arm);
void tracks_free(struct roster *tracks);

/* `run` may be NULL. */
int track_add(struct track *track, struct origin origin, const struct row *row,
	      const struct run_record *run);

/* Why the two sides' figures cannot even be set beside each other; or no reason. */
struct reason track_mismatch(const struct track *track);
/* The core clock's change, if it is beyond the tolerance and beyond its own scatter; else 0. */
double track_clock_shift(const struct track *track);

#endif
