// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "model/compare/rows.h"
#include "model/compare/track.h"

/* A row that both sides skipped is no part of the comparison. One that failed is. */
static bool is_listed(const struct track *track)
{
	return series_count(&track->time, BEFORE) || series_count(&track->time, AFTER) ||
	       track->failed || trait_varies(&track->traits[TRAIT_STATUS]);
}

/* Why the change, though it can be shown, decides nothing; or no reason. */
static struct reason find_obstacle(const struct inquiry *inquiry, const struct track *track)
{
	if (inquiry_is_void(inquiry))
		return (struct reason){ REASON_EMULATED, "emulated" };
	for (enum side side = BEFORE; side < SIDES; side++) {
		if (!series_quiet_count(&track->time, side))
			return reason_of(REASON_DISTURBED, "disturbed in %s", side_names[side]);
		if (track->rate_limited[side])
			return reason_of(REASON_RATE_LIMITED, "rate-limited in %s",
					 side_names[side]);
	}
	return (struct reason){ 0 };
}

/* Cycles stand for a side only if every run that counts has them. */
static bool has_cycles(const struct track *track)
{
	for (enum side side = BEFORE; side < SIDES; side++) {
		if (!series_count(&track->cycles, side) ||
		    series_quiet_count(&track->cycles, side) !=
			    series_quiet_count(&track->time, side))
			return false;
	}
	return true;
}

struct assessment {
	struct judgement main, ns; /* the second only when the first is in cycles */
	bool in_cycles;
	double clock_shift;
	struct reason reason;
};

static void withhold(struct assessment *assessment, struct reason reason)
{
	assessment->reason = reason;
	assessment->main.shift.verdict = assessment->ns.shift.verdict = VERDICT_INCONCLUSIVE;
	assessment->main.cleared = false;
	assessment->main.detectable = NAN;
}

static void assess_cycles(struct track *track, const struct criteria *criteria,
			  struct assessment *out)
{
	struct judgement cycles = series_judge(&track->cycles, criteria);

	out->in_cycles = !track->by_wall_clock;
	if (out->in_cycles)
		out->main = cycles;
	out->clock_shift = track_clock_shift(track);
	if (!out->clock_shift)
		return;
	out->main.cleared = cycles.cleared && out->ns.cleared;
	if (cycles.shift.verdict == out->ns.shift.verdict)
		return;
	out->reason = reason_of(REASON_CLOCK_CHANGED,
				"the core clock changed by %+.1f%%: %s in cycles, %s in ns",
				100 * out->clock_shift, verdict_names[cycles.shift.verdict],
				verdict_names[out->ns.shift.verdict]);
	out->main.shift.verdict = VERDICT_INCONCLUSIVE;
}

static struct assessment assess(struct track *track, const struct inquiry *inquiry,
				struct criteria criteria)
{
	struct reason reason = track_mismatch(track);
	struct assessment out = { 0 };

	criteria.higher_is_better = track->higher_is_better;
	out.main = out.ns =
		series_judge(reason.code == REASON_UNLIKE && series_count(&track->time, AFTER) ?
				     &(struct series){ 0 } :
				     &track->time,
			     &criteria);
	if (!reason.code && has_cycles(track))
		assess_cycles(track, &criteria, &out);
	if (!reason.code)
		reason = find_obstacle(inquiry, track);
	if (reason.code)
		withhold(&out, reason);
	if (out.main.shift.verdict != VERDICT_INCONCLUSIVE || out.reason.code)
		return out;
	if (isnan(out.main.detectable))
		out.reason = (struct reason){ REASON_BELOW_RESOLUTION, "below resolution" };
	else
		out.reason = reason_of(REASON_TOO_WIDE, "could see %.3g%% or more",
				       ceil(1000 * out.main.detectable - 1e-6) / 10);
	return out;
}

static int describe_counters(struct track *track, struct row_comparison *row)
{
	const struct counter_sums *sums;

	roster_sort(&track->counters);
	roster_for_each(sums, track->counters) {
		typeof(row->counters.items) counter = list_push(row->counters);

		if (!counter)
			return -ENOMEM;
		counter->name = sums->name;
		counter->value.before = sums->sum[BEFORE] / (sums->count[BEFORE] ?: NAN);
		counter->value.after = sums->sum[AFTER] / (sums->count[AFTER] ?: NAN);
		counter->value.change = counter->value.after / (counter->value.before ?: NAN) - 1;
	}
	return 0;
}

static int describe(struct track *track, const struct assessment *assessment,
		    struct row_comparison *row)
{
	const struct judgement *judgement = &assessment->main;
	enum side known = series_count(&track->time, BEFORE) ? BEFORE : AFTER;

	*row = (struct row_comparison){
		.id = track->id,
		.arm = track->arm,
		.unit = assessment->in_cycles ? "cycles" :
						trait_text(&track->traits[TRAIT_UNIT], known),
		.higher_is_better = track->higher_is_better,
		.shift = judgement->shift,
		.reason = assessment->reason,
		.detectable = judgement->detectable,
		.cleared = judgement->cleared,
		.by_boot = judgement->by_boot,
		.counts = { judgement->count[BEFORE], judgement->count[AFTER] },
		.clock_change = assessment->clock_shift ?: NAN,
	};
	if (assessment->in_cycles) {
		row->ns = codec_new(&shift_shape);
		if (!row->ns)
			return -ENOMEM;
		*row->ns = assessment->ns.shift;
	}
	return describe_counters(track, row);
}

static int add_notes(struct inquiry *inquiry, const struct track *track,
		     const struct assessment *assessment)
{
	const struct trait *operation = &track->traits[TRAIT_OPERATION];
	double boot_allowance = inquiry->options.criteria.boot_allowance;
	int err = 0;

	if (assessment->main.run_allowance)
		err = inquiry_note(
			inquiry,
			"Too few runs to show their own spread, so the intervals allow "
			"for %g%% between runs (a standard deviation, measured by "
			"'make bench'). To narrow them, compare folders of five runs a side.",
			100 * RUN_SPREAD);
	if (!err && assessment->main.boot_allowance && boot_allowance)
		err = inquiry_note(inquiry,
				   "Too few boots to show what a reboot alone changes, so the "
				   "intervals are widened by %g%% (--allowance; an assumption). To "
				   "narrow them, compare folders of three or more boots a side.",
				   100 * boot_allowance);
	if (!err && assessment->clock_shift)
		err = inquiry_note(
			inquiry, "The core clock differs, so a verdict must hold in cycles and in "
				 "ns. A fixed frequency avoids this.");
	if (!err && trait_differs(operation))
		err = inquiry_note(inquiry, "%s measures '%s' in BEFORE but '%s' in AFTER.",
				   track->id, trait_text(operation, BEFORE),
				   trait_text(operation, AFTER));
	for (enum side side = BEFORE; !err && side < SIDES; side++) {
		size_t quiet = series_quiet_count(&track->time, side);

		if (assessment->main.imprecise[side])
			err = inquiry_note(inquiry,
					   "Rows of %s whose own intervals were far "
					   "wider than in its other runs were left out.",
					   side_names[side]);
		if (!err && quiet && quiet < series_count(&track->time, side))
			err = inquiry_note(inquiry, "Disturbed rows of %s were left out.",
					   side_names[side]);
	}
	return err;
}

int rows_report(const struct roster *tracks, struct inquiry *inquiry, struct comparison *comparison)
{
	struct criteria criteria = inquiry->options.criteria;
	struct track *track;
	int err = 0;

	roster_for_each(track, *tracks)
		comparison->table_size +=
			!track_mismatch(track).code && !find_obstacle(inquiry, track).code;
	criteria.table_size = comparison->table_size;
	if (inquiry_is_void(inquiry))
		err = inquiry_note(inquiry, "Emulated times decide nothing; "
					    "--allow-emulated gives verdicts all the same.");
	roster_for_each(track, *tracks) {
		struct assessment assessment;
		struct row_comparison *row;

		if (err || !is_listed(track))
			continue;
		assessment = assess(track, inquiry, criteria);
		row = list_push(comparison->comparisons);
		err = row ? describe(track, &assessment, row) : -ENOMEM;
		err = err ?: add_notes(inquiry, track, &assessment);
	}
	return err;
}

int compare_two_rows(const struct row *before, const struct row *after,
		     const struct criteria *criteria, struct row_comparison *answer)
{
	struct roster tracks = { 0 };
	struct track *track = tracks_get(&tracks, after->id, after->arm);
	struct assessment assessment;
	int err = track ? 0 : -ENOMEM;

	codec_init(&row_comparison_shape, answer);
	for (enum side side = BEFORE; !err && side < SIDES; side++)
		err = track_add(track, (struct origin){ .side = side, .boot = FIRST_BOOT },
				side == BEFORE ? before : after, NULL);
	if (!err) {
		assessment = assess(track, &(struct inquiry){ 0 }, *criteria);
		err = describe(track, &assessment, answer);
	}
	tracks_free(&tracks);
	return err;
}
