// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/paired.h"
#include "stats/stats.h"

#define MIN_STRETCH 4
#define STUDENT_95_OF_SIX 2.571

static double *sorted_stretch(double *in_order, size_t count, size_t index, size_t *length)
{
	size_t first = index * count / MIN_ROUNDS;

	*length = (index + 1) * count / MIN_ROUNDS - first;
	stats_sort(in_order + first, *length);
	return in_order + first;
}

/*
 * Neighbouring rounds share the machine's moods, which makes the textbook interval too narrow.
 * Six consecutive stretches of the run are nearer to independent. How much they differ in their
 * share of rounds above the median tells how far, in rank, the true median may lie. Going by rank,
 * a minority of rounds at another level leaves the interval alone.
 */
static double rank_margin(const double *in_order, size_t count, double median)
{
	double squares = 0;

	for (size_t i = 0; i < MIN_ROUNDS; i++) {
		size_t first = i * count / MIN_ROUNDS, end = (i + 1) * count / MIN_ROUNDS;
		double excess = 0;

		for (size_t round = first; round < end; round++)
			excess += 0.5 * ((in_order[round] > median) - (in_order[round] < median));
		squares += pow(excess / (double)(end - first), 2);
	}
	return fmin(STUDENT_95_OF_SIX * sqrt(squares / (MIN_ROUNDS - 1) / MIN_ROUNDS), 0.5);
}

int rounds_estimate(const double *rounds, size_t count, struct estimate *estimate)
{
	double *sorted;

	*estimate = (struct estimate){ NAN, NAN, NAN };
	if (!count)
		return 0;
	sorted = malloc(count * sizeof(*sorted));
	if (!sorted)
		return fail_no_memory();
	memcpy(sorted, rounds, count * sizeof(*sorted));
	stats_sort(sorted, count);
	estimate->value = stats_median(sorted, count);
	stats_median_interval(sorted, count, &estimate->low, &estimate->high);
	if (count >= MIN_ROUNDS) {
		double margin = rank_margin(rounds, count, estimate->value);

		estimate->low = fmin(estimate->low, stats_quantile(sorted, count, 0.5 - margin));
		estimate->high = fmax(estimate->high, stats_quantile(sorted, count, 0.5 + margin));
	}
	free(sorted);
	return 0;
}

double rounds_drift(const double *rounds, size_t count)
{
	double *copy = count >= MIN_ROUNDS * MIN_STRETCH ? malloc(count * sizeof(*copy)) : NULL;
	double medians[MIN_ROUNDS], scatters[MIN_ROUNDS], range;

	if (!copy)
		return 0;
	memcpy(copy, rounds, count * sizeof(*copy));
	for (size_t i = 0; i < MIN_ROUNDS; i++) {
		size_t length;
		const double *stretch = sorted_stretch(copy, count, i, &length);

		medians[i] = stats_median(stretch, length);
		scatters[i] = stats_quantile(stretch, length, 0.75) -
			      stats_quantile(stretch, length, 0.25);
	}
	free(copy);
	stats_sort(medians, MIN_ROUNDS);
	stats_sort(scatters, MIN_ROUNDS);
	range = medians[MIN_ROUNDS - 1] - medians[0];
	/* Even with four rounds a stretch, chance alone seldom gives three times the scatter. */
	if (medians[0] <= 0 || range <= 5 * stats_median(scatters, MIN_ROUNDS))
		return 0;
	return range / medians[0];
}

int paired_set(struct row *row, const double *arm, const double *baseline, size_t count)
{
	double *differences = calloc(2 * count + 1, sizeof(*differences)), *changes;
	bool has_scale = true;
	size_t pairs = 0;
	int err;

	if (!differences)
		return fail_no_memory();
	changes = differences + count;
	for (size_t i = 0; i < count; i++) {
		if (isnan(arm[i]) || isnan(baseline[i]))
			continue;
		/* A fraction of something that is about zero means nothing. */
		has_scale &= baseline[i] > 0;
		differences[pairs] = arm[i] - baseline[i];
		changes[pairs++] = has_scale ? arm[i] / baseline[i] - 1 : 0;
	}
	err = rounds_estimate(differences, pairs, &row->versus_default.difference) ?:
		      rounds_estimate(changes, has_scale ? pairs : 0, &row->versus_default.change);
	free(differences);
	return err;
}
