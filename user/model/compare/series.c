// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdlib.h>

#include "model/compare/series.h"
#include "stats/contrast.h"

#define RISK 0.05
#define NORMAL_95 1.959964
#define IMPRECISE 4 /* times the median error of its side */

/* The samples that count, in order of boot. */
struct view {
	const struct run_sample *samples;
	size_t count;
	size_t imprecise; /* left out */
};

/* A median's interval can be lopsided. Half its width would then claim too much. */
double sample_error(struct estimate estimate)
{
	double width = estimate.high - estimate.low;
	double longer_arm = fmax(estimate.high - estimate.value, estimate.value - estimate.low);

	return width >= 0 ? fmin(longer_arm, width) / NORMAL_95 : 0;
}

int series_add(struct series *series, struct run_sample sample)
{
	return list_add(series->samples[sample.origin.side], sample);
}

void series_free(struct series *series)
{
	for (size_t i = 0; i < ARRAY_SIZE(series->samples); i++)
		free(series->samples[i].items);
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

static int quiet_and_precise_first(const void *left, const void *right)
{
	const struct run_sample *a = left, *b = right;

	if (a->disturbed != b->disturbed)
		return a->disturbed - b->disturbed;
	return (a->error > b->error) - (a->error < b->error);
}

static int by_boot_number(const void *left, const void *right)
{
	const struct run_sample *a = left, *b = right;

	return (a->origin.boot > b->origin.boot) - (a->origin.boot < b->origin.boot);
}

/*
 * A host can spoil half of a run's rounds unnoticed. That run's own interval is then tens of times
 * the others', and would drown them. It goes for its interval, never for its value.
 */
static struct view view_of(struct series *series, enum side side)
{
	struct run_sample *samples = series->samples[side].items, *typical;
	size_t count = series_count(series, side), kept;

	if (!count)
		return (struct view){ 0 };
	qsort(samples, count, sizeof(*samples), quiet_and_precise_first);
	kept = count = series_quiet_count(series, side) ?: count;
	typical = &samples[(count - 1) / 2];
	while (samples[kept - 1].error >
	       IMPRECISE * fmax(typical->error, RUN_SPREAD * typical->scale))
		kept--;
	qsort(samples, kept, sizeof(*samples), by_boot_number);
	return (struct view){ samples, kept, count - kept };
}

static bool spans_boots(struct view view)
{
	return view.count &&
	       view.samples[0].origin.boot != view.samples[view.count - 1].origin.boot;
}

/* Logarithms make a change symmetric and a spread relative, but need values clear of zero. */
static bool clear_of_zero(struct view view)
{
	for (size_t i = 0; i < view.count; i++) {
		if (view.samples[i].value <= NORMAL_95 * view.samples[i].error)
			return false;
	}
	return true;
}

static double mean_scale(struct view view)
{
	double sum = 0;

	for (size_t i = 0; i < view.count; i++)
		sum += view.samples[i].scale;
	return sum / view.count;
}

/* One member of a group: a run, or the mean of a boot's runs. Moves *next past it. */
static struct stats_group member_at(struct view view, size_t *next, bool by_boot, bool logarithms)
{
	struct stats_group member = { 0 };
	size_t boot = view.samples[*next].origin.boot;
	double runs = 0;

	do {
		const struct run_sample *sample = &view.samples[(*next)++];
		double unit = logarithms ? sample->value : 1;
		/* In logarithms an interval's lower arm is the longer. */
		double error = logarithms ? -log1p(-NORMAL_95 * sample->error / unit) / NORMAL_95 :
					    sample->error;

		member.mean += logarithms ? log(sample->value) : sample->value;
		member.known_variance += error * error;
		member.assumed_variance += pow(RUN_SPREAD * sample->scale / unit, 2);
		runs++;
	} while (by_boot && *next < view.count && view.samples[*next].origin.boot == boot);
	member.mean /= runs;
	member.known_variance /= runs * runs;
	member.assumed_variance /= runs * runs;
	return member;
}

static struct stats_group group_of(struct view view, bool by_boot, bool logarithms)
{
	struct stats_group group = { 0 };
	double squares = 0;

	for (size_t next = 0; next < view.count;) {
		struct stats_group member = member_at(view, &next, by_boot, logarithms);
		double step = member.mean - group.mean;

		group.mean += step / ++group.count;
		squares += step * (member.mean - group.mean);
		group.known_variance += member.known_variance;
		group.assumed_variance += member.assumed_variance;
	}
	if (!group.count)
		return (struct stats_group){ .mean = NAN };
	group.variance = group.count > 1 ? squares / (group.count - 1) : 0;
	group.known_variance /= group.count;
	group.assumed_variance /= group.count;
	return group;
}

static bool holds_zero(const struct stats_group *group)
{
	double variance = fmax(group->variance, group->known_variance) / group->count;

	return fabs(group->mean) <= NORMAL_95 * sqrt(variance);
}

static struct estimate scaled(struct estimate estimate, double factor)
{
	return (struct estimate){ estimate.value * factor, estimate.low * factor,
				  estimate.high * factor };
}

static struct estimate loss_of(struct estimate difference, bool higher_is_better)
{
	if (!higher_is_better)
		return difference;
	return (struct estimate){ -difference.value, -difference.high, -difference.low };
}

enum verdict verdict_of(struct estimate difference, double limit, bool higher_is_better)
{
	struct estimate loss = loss_of(difference, higher_is_better);

	if (loss.low > 0 && loss.value > limit)
		return VERDICT_SLOWER;
	if (loss.high < 0 && loss.value < -limit)
		return VERDICT_FASTER;
	return loss.low > -limit && loss.high < limit ? VERDICT_SAME : VERDICT_INCONCLUSIVE;
}

static void decide(struct judgement *judgement, double limit, bool higher_is_better)
{
	judgement->shift.verdict = verdict_of(judgement->shift.difference, limit, higher_is_better);
	judgement->cleared = loss_of(judgement->shift.difference, higher_is_better).high < limit;
}

static void weigh(struct judgement *judgement, const struct view views[SIDES],
		  const struct stats_group groups[SIDES], bool logarithms,
		  const struct criteria *criteria)
{
	size_t boot = views[BEFORE].samples[0].origin.boot;
	bool one_boot = !judgement->by_boot && boot != UNKNOWN_BOOT &&
			boot == views[AFTER].samples[0].origin.boot;
	double scale = logarithms ? judgement->shift.before : mean_scale(views[BEFORE]);
	double allowance = one_boot   ? 0 :
			   logarithms ? log1p(criteria->boot_allowance) :
					criteria->boot_allowance * scale;
	/* Runs, however many, show nothing of the spread between boots. Several boots may. */
	struct stats_contrast contrast =
		stats_contrast(&groups[BEFORE], &groups[AFTER], RISK / (criteria->table_size ?: 1),
			       judgement->by_boot ? allowance : 0);
	double margin = contrast.margin + (judgement->by_boot ? 0 : allowance);
	struct estimate found = { contrast.difference, contrast.difference - margin,
				  contrast.difference + margin };

	judgement->run_allowance = contrast.assumed;
	judgement->boot_allowance = !one_boot && (contrast.assumed || !judgement->by_boot);
	if (logarithms) {
		judgement->shift.change = (struct estimate){ expm1(found.value), expm1(found.low),
							     expm1(found.high) };
		judgement->shift.difference = scaled(judgement->shift.change, scale);
		judgement->detectable =
			fmax(criteria->threshold,
			     criteria->higher_is_better ? -expm1(-margin) : expm1(margin));
	} else {
		judgement->shift.difference = found;
		if (!criteria->is_part && !holds_zero(&groups[BEFORE])) {
			judgement->shift.change = scaled(found, 1 / scale);
			judgement->detectable = fmax(criteria->threshold, margin / scale);
		}
	}
	if (criteria->is_part || !holds_zero(&groups[BEFORE]) || !holds_zero(&groups[AFTER]) ||
	    logarithms)
		decide(judgement, criteria->threshold * scale, criteria->higher_is_better);
}

struct judgement series_judge(struct series *series, const struct criteria *criteria)
{
	static const struct estimate absent = { NAN, NAN, NAN };
	const struct view views[SIDES] = { view_of(series, BEFORE), view_of(series, AFTER) };
	bool logarithms =
		!criteria->is_part && clear_of_zero(views[BEFORE]) && clear_of_zero(views[AFTER]);
	struct judgement judgement = {
		.shift = { .verdict = VERDICT_INCONCLUSIVE,
			   .difference = absent,
			   .change = absent },
		.detectable = NAN,
		.by_boot = spans_boots(views[BEFORE]) || spans_boots(views[AFTER]),
	};
	struct stats_group groups[SIDES];

	for (enum side side = BEFORE; side < SIDES; side++) {
		groups[side] = group_of(views[side], judgement.by_boot, logarithms);
		judgement.count[side] = groups[side].count;
		judgement.imprecise[side] = views[side].imprecise;
	}
	judgement.shift.before = logarithms ? exp(groups[BEFORE].mean) : groups[BEFORE].mean;
	judgement.shift.after = logarithms ? exp(groups[AFTER].mean) : groups[AFTER].mean;
	if (views[BEFORE].count && views[AFTER].count)
		weigh(&judgement, views, groups, logarithms, criteria);
	return judgement;
}
