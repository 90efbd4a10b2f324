// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "app/tally.h"
#include "engine/paired.h"
#include "model/comparison_series.h"

static const char *const median_keys[QUANTITIES] = {
	[QUANTITY_WALL] = "wall_seconds",
	[QUANTITY_CLIENT] = "client_cpu_seconds",
	[QUANTITY_SERVER] = "server_cpu_seconds",
	[QUANTITY_CLIENT_PER_OP] = "client_cpu_ns_per_op",
	[QUANTITY_SERVER_PER_OP] = "server_cpu_ns_per_op",
};

int tally_init(struct tally *tally, const struct arm *arm, size_t rounds)
{
	*tally = (struct tally){ .arm = arm, .status = ROW_OK };
	for (int i = 0; i < QUANTITIES; i++) {
		tally->series[i] = calloc(rounds, sizeof(double));
		if (!tally->series[i])
			return fail_no_memory();
	}
	return 0;
}

void tally_free(struct tally *tally)
{
	for (int i = 0; i < QUANTITIES; i++)
		free(tally->series[i]);
}

void tally_add(struct tally *tally, const struct trial *trial)
{
	const struct reading *reading = &trial->reading;
	const double round[QUANTITIES] = {
		[QUANTITY_VALUE] = reading->value,
		[QUANTITY_WALL] = trial->wall_seconds,
		[QUANTITY_CLIENT] = trial->client_cpu_seconds,
		[QUANTITY_SERVER] = trial->server_cpu_seconds,
		[QUANTITY_CLIENT_PER_OP] = 1e9 * trial->client_cpu_seconds / reading->operations,
		[QUANTITY_SERVER_PER_OP] = 1e9 * trial->server_cpu_seconds / reading->operations,
	};

	for (int i = 0; i < QUANTITIES; i++)
		tally->series[i][tally->count] = round[i];
	tally->count++;
	tally->rate_limited |= reading->rate_limited;
	memcpy(tally->unit, reading->unit, sizeof(tally->unit));
}

/* NAN if any round lacks the quantity. */
static double median_of(const struct tally *tally, enum quantity quantity)
{
	struct estimate estimate;

	for (size_t i = 0; i < tally->count; i++) {
		if (!isfinite(tally->series[quantity][i]))
			return NAN;
	}
	return rounds_estimate(tally->series[quantity], tally->count, &estimate) ? NAN :
										   estimate.value;
}

static json_t *describe(const struct tally *tally, const struct app_request *request)
{
	json_t *words = json_array(), *app;

	for (char *const *word = request->command; *word; word++)
		json_array_append_new(words, json_text(*word));
	app = json_pack("{s:o, s:o, s:o, s:o, s:I, s:I, s:I, s:f, s:f, s:b}", "command", words,
			"setup", json_text(request->setup), "teardown",
			json_text(request->teardown), "metric", json_text(request->metric.name),
			"rounds_wanted", (json_int_t)request->rounds, "rounds_finished",
			(json_int_t)tally->count, "seed", (json_int_t)request->seed,
			"timeout_seconds", request->timeout_seconds, "threshold",
			request->threshold, "rate_limited", tally->rate_limited);
	for (int i = QUANTITY_WALL; i < QUANTITIES; i++)
		json_object_set_new(app, median_keys[i], json_figure(median_of(tally, i)));
	if (*tally->mishap.tail)
		json_object_set_new(app, "output_tail", json_text(tally->mishap.tail));
	return app;
}

/* A reason is one line, so the tail's lines are joined. */
static int set_failure(const struct tally *tally, struct row *row)
{
	char tail[TAIL_BYTES];

	memcpy(tail, tally->mishap.tail, sizeof(tail));
	for (char *c = tail; (c = strchr(c, '\n'));)
		*c = '|';
	return row_set_status(row, tally->status,
			      reason_of(REASON_FAILED, "%s%s%s", tally->mishap.cause,
					*tail ? APP_TAIL_MARK : "", tail));
}

static int set_rounds(const struct tally *tally, struct row *row)
{
	if (!tally->count)
		return 0;
	row->rounds = calloc(tally->count, sizeof(double));
	if (!row->rounds)
		return fail_no_memory();
	memcpy(row->rounds, tally->series[QUANTITY_VALUE], tally->count * sizeof(double));
	row->round_count = tally->count;
	memcpy(row->unit, tally->unit, sizeof(row->unit));
	return 0;
}

static int set_figures(const struct tally *tally, struct row *row)
{
	int err = rounds_estimate(row->rounds, row->round_count, &row->time);

	if (!err && tally->clock_changed)
		return row_set_status(
			row, ROW_DISTURBED,
			reason_of(REASON_CLOCK_SOURCE, "the clock source changed during the run"));
	if (!err && tally->count < MIN_ROUNDS)
		return row_set_status(row, ROW_DISTURBED,
				      reason_of(REASON_FEW_ROUNDS,
						"an interval needs %d rounds, and this has %zu",
						MIN_ROUNDS, tally->count));
	return err;
}

int tally_add_row(const struct tally *tally, const struct tally *baseline,
		  const struct app_request *request, struct result *result)
{
	struct row *row = result_add_row(result, request->id, tally->arm->name);
	enum verdict verdict = VERDICT_INCONCLUSIVE;
	int err;

	if (row)
		row->kept.source = json_object();
	if (!row || json_object_set_new(row_json(row), "app", describe(tally, request)))
		return fail_no_memory();
	err = set_rounds(tally, row);
	if (err || tally->status != ROW_OK)
		return err ?: set_failure(tally, row);
	if (!tally->count)
		return row_set_status(row, ROW_SKIPPED,
				      reason_of(REASON_ENDED_EARLY,
						"the run ended before this arm finished a round"));
	snprintf(row->per, sizeof(row->per), "%s", request->metric.kind->per);
	row->higher_is_better = request->metric.kind->higher_is_better;
	row->follows_core_clock = false;
	err = set_figures(tally, row);
	if (err || tally == baseline)
		return err;
	if (baseline->status == ROW_OK)
		err = paired_set(row, row->rounds, baseline->series[QUANTITY_VALUE],
				 MIN(tally->count, baseline->count));
	/* A limited rate would read "same" whatever the arm costs. */
	if (row->status == ROW_OK && !tally->rate_limited && !baseline->rate_limited &&
	    !result_is_emulated(result))
		verdict = verdict_of(row->versus_default.change, request->threshold,
				     row->higher_is_better);
	json_object_set_new(row_json(row), "verdict", json_string(verdict_name(verdict)));
	return err;
}
