// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "stats/contrast.h"
#include "stats/stats.h"

/* An assumption is worth no more than five values a side. */
#define LENT_FREEDOM 8.0
#define ROUNDING 1e-9

static double squares(const struct stats_group *group)
{
	return group->count > 1 ? group->variance * (group->count - 1) : 0;
}

/*
 * The variance of the difference, by Welch's method, except that neither side's variance is taken
 * as less than the pooled one. Plain Welch has no answer for a side of one, and is too narrow when
 * a side of two agrees by luck. Groups that are known to vary `alike` get Student's method.
 */
static struct stats_spread seen_spread(const struct stats_group *groups[2], bool alike)
{
	double freedom = groups[0]->count + groups[1]->count - 2, variance = 0, weight = 0;
	double pooled = freedom ? (squares(groups[0]) + squares(groups[1])) / freedom : 0;
	double parts[2];
	bool own[2];

	if (!(pooled > 0))
		return (struct stats_spread){ 0, freedom };
	for (int i = 0; i < 2; i++) {
		own[i] = !alike && groups[i]->count > 1 && groups[i]->variance > pooled;
		parts[i] = (own[i] ? groups[i]->variance : pooled) / groups[i]->count;
		variance += parts[i];
	}
	for (int i = 0; i < 2; i++)
		weight += pow(parts[i] / variance, 2) / (own[i] ? groups[i]->count - 1 : freedom);
	return (struct stats_spread){ variance, fmin(freedom, 1 / weight) };
}

double stats_margin(struct stats_spread spread, double risk)
{
	return -stats_t_quantile(risk / 2, spread.freedom) * sqrt(spread.variance);
}

static double margin(struct stats_spread seen, double least_variance, double risk)
{
	double least = stats_margin((struct stats_spread){ least_variance, INFINITY }, risk);

	return seen.freedom ? fmax(least, stats_margin(seen, risk)) : least;
}

/*
 * Only the variance beyond what the assumption explains is uncertain, so Satterthwaite's formula
 * credits the rest. Two or three values often show twice their true variance.
 */
static struct stats_spread lean_on(struct stats_spread seen, double expected)
{
	double excess = seen.variance - 2 * expected;

	if (excess > 0)
		seen.freedom = fmin(LENT_FREEDOM, seen.freedom * pow(seen.variance / excess, 2));
	else
		seen.freedom = LENT_FREEDOM;
	return seen;
}

/* The noise may hold the groups' own members, so these can widen it but add no freedom. */
static struct stats_spread borrow(struct stats_spread noise, struct stats_spread seen, double share)
{
	double variance = noise.variance * share;
	double pooled = (variance * noise.freedom + seen.variance * seen.freedom) /
			(noise.freedom + seen.freedom);

	return (struct stats_spread){ fmax(variance, pooled), noise.freedom };
}

struct stats_contrast stats_contrast(const struct stats_group *before,
				     const struct stats_group *after, double risk,
				     const struct stats_fallback *fallback)
{
	struct stats_spread seen =
		seen_spread((const struct stats_group *[]){ before, after }, fallback->alike);
	struct stats_contrast contrast = { .difference = after->mean - before->mean };
	double share = 1.0 / before->count + 1.0 / after->count; /* of a member's variance */
	double known =
		before->known_variance / before->count + after->known_variance / after->count;
	double assumed =
		before->assumed_variance / before->count + after->assumed_variance / after->count;
	double leaning;
	bool enough;

	if (seen.freedom < ENOUGH_FREEDOM - ROUNDING && fallback->noise.freedom >= 2) {
		seen = borrow(fallback->noise, seen, share);
		contrast.source = STATS_NOISE;
	}
	enough = seen.freedom > ENOUGH_FREEDOM - ROUNDING;
	/* Members that agree to the last digit have shown no spread at all. */
	if (enough || contrast.source == STATS_NOISE)
		contrast.margin = margin(seen, seen.variance ? 0 : known, risk);
	else
		contrast.margin = seen.freedom ? margin(seen, known + assumed, risk) : INFINITY;
	contrast.margin += fallback->allowances[contrast.source];
	contrast.spread = (struct stats_spread){ seen.variance / share, seen.freedom };
	if (enough)
		return contrast;
	leaning = margin(lean_on(seen, known + assumed), known + assumed, risk) +
		  fallback->allowances[STATS_ASSUMED];
	if (leaning <= contrast.margin) {
		contrast.margin = leaning;
		contrast.source = STATS_ASSUMED;
		contrast.spread.variance = fmax(assumed, seen.variance) / share;
	}
	return contrast;
}
