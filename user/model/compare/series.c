// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdlib.h>

#include "model/compare/series.h"

#define IMPRECISE 4 /* times the median error of its side */

/* A median's interval can be lopsided. Half its width would then claim too much. */
double sample_error(struct estimate estimate)
{
	double width = estimate.high - estimate.low;
	double longer_arm = fmax(estimate.high - estimate.value, estimate.value - estimate.low);

	return width >= 0 ? fmin(longer_arm, width) / NORMAL_95 : 0;
}

int series_add(struct series *series, struct run_sample sample)
{
	sample.spread = sample.spread > 0 ? sample.spread : RUN_SPREAD;
	return list_add(series->samples[sample.origin.side], sample);
}

void series_free(struct series *series)
{
	for (enum side side = BEFORE; side < SIDES_AND_NOISE; side++)
		free(series->samples[side].items);
}

size_t series_count(const struct series *series, enum side side)
{
	return series->samples[side].count;
}

size_t series_quiet_count(const struct series *series, enum side side)
{
	size_t quiet = 0;

	list_for_each(sample, series->samples[side])
		quiet += !sample->disturbed;
	return quiet;
}

static int by_run(const void *left, const void *right)
{
	const struct run_sample *a = left, *b = right;

	return (a->origin.run > b->origin.run) - (a->origin.run < b->origin.run);
}

static int quiet_and_precise_first(const void *left, const void *right)
{
	const struct run_sample *a = left, *b = right;

	if (a->disturbed != b->disturbed)
		return a->disturbed - b->disturbed;
	return (a->error > b->error) - (a->error < b->error) ?: by_run(a, b);
}

/*
 * A host can spoil half of a run's rounds unnoticed. That run's own interval is then tens of times
 * the others', and would drown them, so it is left out: unless its median came through, and agrees
 * with a precise run. A precise run is never left out, whatever its value.
 */
static void sift_side(struct series *series, enum side side)
{
	struct run_sample *samples = series->samples[side].items, typical;
	size_t count = series_count(series, side), quiet = series_quiet_count(series, side);

	if (!count)
		return;
	/* The spread of disturbed runs is not the machine's. */
	quiet = quiet || side == NOISE ? quiet : count;
	qsort(samples, count, sizeof(*samples), quiet_and_precise_first);
	typical = samples[quiet ? (quiet - 1) / 2 : 0];
	for (size_t i = 0; i < count; i++) {
		double usual = RUN_SPREAD * typical.scale;

		samples[i].left_out = i >= quiet;
		if (i >= quiet || samples[i].error <= IMPRECISE * fmax(typical.error, usual))
			continue;
		samples[i].left_out = fabs(samples[i].value - typical.value) > usual;
		series->imprecise[side] += samples[i].left_out;
		if (!samples[i].left_out)
			samples[i].error = typical.error;
	}
	qsort(samples, count, sizeof(*samples), by_run);
}

void series_sift(struct series *series)
{
	for (enum side side = BEFORE; side < SIDES_AND_NOISE; side++)
		sift_side(series, side);
}

void series_follow(struct series *series, const struct series *leader)
{
	series_sift(series);
	for (enum side side = BEFORE; side < SIDES; side++) {
		if (!series_count(leader, side))
			continue;
		list_for_each(sample, series->samples[side]) {
			const struct run_sample *twin =
				bsearch(sample, leader->samples[side].items,
					series_count(leader, side), sizeof(*sample), by_run);

			sample->left_out = !twin || twin->left_out;
		}
	}
}
