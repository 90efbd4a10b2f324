// SPDX-License-Identifier: GPL-2.0-only
/* Gathers each row's figures, and what they are figures of, from the runs. */
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "model/comparison_parts.h"
#include "stats/stats.h"

/* The standard error over the rounds, for a file that gives no interval of its own. */
static double rounds_error(const double *rounds, size_t count)
{
	double error = rounds ? stats_stddev(rounds, count) / sqrt(count) : NAN;

	return isnan(error) ? 0 : error;
}

static int add_estimate(struct series *series, enum side side, struct sample sample,
			const struct estimate *estimate, double fallback_error)
{
	sample.value = estimate->value;
	sample.scale = fabs(estimate->value);
	sample.error = estimate->high >= estimate->low ? sample_error(*estimate) : fallback_error;
	return series_add(series, side, sample);
}

static int add_samples(struct subject *subject, enum side side, size_t boot, const struct row *row)
{
	struct sample sample = { .boot = boot, .disturbed = row->status == ROW_DISTURBED };
	double ghz = json_figure_value(json_object_get(row_json(row), "core_ghz"));
	double ratio = row->cycles.value / row->time.value;
	int err;

	err = add_estimate(&subject->time, side, sample, &row->time,
			   rounds_error(row->rounds, row->round_count));
	if (err || isnan(row->cycles.value))
		return err;
	if (!isfinite(ratio) || ratio > 1e6)
		ratio = NAN;
	err = add_estimate(&subject->cycles, side, sample, &row->cycles,
			   fmax(rounds_error(row->rounds_cycles, row->round_count),
				ratio * sample_error(row->time)));
	/* Near zero, cycles over ns is noise, and only the recorded clock will do. */
	sample.value = row->time.low > 0 || isnan(ghz) ? ratio : ghz;
	if (!err && !sample.disturbed && sample.value > 0)
		err = series_add(&subject->clock, side, sample);
	return err;
}

static int add_counters(struct subject *subject, enum side side, json_t *counters)
{
	const char *name;
	json_t *value;

	json_object_foreach(counters, name, value) {
		json_t *sum, *count;

		if (!json_object_get(subject->counters, name) &&
		    json_object_set_new(subject->counters, name,
					json_pack("[f, f, f, f]", 0.0, 0.0, 0.0, 0.0)))
			return fail_no_memory();
		sum = json_array_get(json_object_get(subject->counters, name), 2 * side);
		count = json_array_get(json_object_get(subject->counters, name), 2 * side + 1);
		if (json_is_number(value) &&
		    !json_real_set(sum, json_real_value(sum) + json_number_value(value)))
			json_real_set(count, json_real_value(count) + 1);
	}
	return 0;
}

static int add_traits(json_t *traits, enum side side, const struct row *row, const json_t *run)
{
	const json_t *app = json_object_get(row_json(row), "app");
	const struct {
		const char *name, *text;
	} texts[] = {
		{ "unit", row->unit },
		{ "direction", row->higher_is_better ? "higher" : "lower" },
		{ "clock", row->follows_core_clock ? "core" : "wall" },
		{ "operation", row->per },
		{ "metric", json_string_value(json_object_get(app, "metric")) },
		{ "pace", json_is_true(json_object_get(app, "rate_limited")) ? "limited" : NULL },
		{ "placement", json_string_value(json_object_get(row_json(row), "placement")) },
		{ "core type", json_string_value(json_object_get(run, "core_type")) },
	};
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(texts); i++)
		err = traits_add_text(traits, side, texts[i].name, texts[i].text);
	if (!err && !strcmp(row->per, "message"))
		err = traits_add(traits, side, "message size",
				 json_object_get(run, "message_bytes"), 0);
	return err;
}

static int add_row(struct subject *subject, enum side side, size_t boot, const struct row *row,
		   const json_t *run)
{
	if (!row_has_value(row))
		return traits_add_text(subject->traits, side, "status", row_status_name(row->status)) ?:
			       traits_add_text(subject->traits, side, "reason", row->reason.text);
	return add_traits(subject->traits, side, row, run)   ?:
		       add_samples(subject, side, boot, row) ?:
		       add_counters(subject, side, json_object_get(row_json(row), "counters"));
}

int comparison_rows_add(struct comparison *comparison, enum side side, size_t boot,
			const struct result *result)
{
	int err = 0;

	for (size_t i = 0; !err && i < result->row_count; i++) {
		const struct row *row = &result->rows[i];
		struct subject *subject = subjects_get(&comparison->rows, row->id, row->arm, "");

		if (!subject)
			return -ENOMEM;
		if (comparison_selects(comparison, row->id))
			err = add_row(subject, side, boot, row,
				      json_object_get(result->more, "run"));
	}
	return err;
}
