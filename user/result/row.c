// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <string.h>

#include "result/row.h"

const char *const verdict_names[VERDICTS] = {
	[VERDICT_INCONCLUSIVE] = "inconclusive",
	[VERDICT_SAME] = "same",
	[VERDICT_SLOWER] = "slower",
	[VERDICT_FASTER] = "faster",
};

static const char *const status_names[] = {
	[ROW_OK] = "ok",
	[ROW_DISTURBED] = "disturbed",
	[ROW_SKIPPED] = "skipped",
	[ROW_FAILED] = "failed",
};

static const char *const directions[] = { "lower", "higher" };
static const char *const clocks[] = { "wall", "core" };

int row_set_status(struct row *row, enum row_status status, struct reason reason)
{
	row->status = status;
	row->reason = reason;
	return 0;
}

bool row_has_value(const struct row *row)
{
	return (row->status == ROW_OK || row->status == ROW_DISTURBED) && isfinite(row->time.value);
}

const char *row_status_name(enum row_status status)
{
	return status_names[status];
}

static int check_interval(const struct estimate *estimate, const char *prefix)
{
	if (estimate->low > estimate->high)
		return fail(EINVAL, "\"%slow\" is above \"%shigh\"", prefix, prefix);
	return 0;
}

static int row_loaded(void *record)
{
	struct row *row = record;

	if (!codec_had(&row_shape, row, "arm"))
		strcpy(row->arm, "default");
	if (!*row->id || !*row->arm)
		return fail(EINVAL, "it has no \"%s\"", *row->id ? "arm" : "id");
	if (row->status == ROW_OK && !row_has_value(row))
		return fail(EINVAL, "its status is ok, but it has no \"value\"");
	if (row->status != ROW_OK && !row->reason.text)
		row->reason.text = "no reason was recorded";
	reason_complete(&row->reason);
	if (!codec_had(&row_shape, row, "unit"))
		strcpy(row->unit, "ns");
	/* A file that does not say is taken to give cycles only where they apply. */
	if (!codec_had(&row_shape, row, "clock"))
		row->follows_core_clock = !isnan(row->cycles.value);
	return check_interval(&row->time, "")				   ?:
		       check_interval(&row->cycles, "cycles_")		   ?:
		       check_interval(&row->versus_default.difference, "") ?:
		       check_interval(&row->versus_default.change, "change_");
}

static bool is_measured(const void *row)
{
	return row_has_value(row);
}

static bool has_figures(const void *row)
{
	return row_has_value(row) || ((const struct row *)row)->round_count;
}

#define MEASURED .when = is_measured, STRICT

/* clang-format off */
SHAPE(versus,
      ESTIMATE_AS(versus, difference, "value", "low", "high", STRICT),
      RESOLVED(versus, difference),
      ESTIMATE_AS(versus, change, "change", "change_low", "change_high", STRICT));

SHAPE(curve,
      FIELD(curve, name),
      FIELD(curve, size, WHOLE),
      FIELD(curve, unit));

SHAPE(app_record,
      LIST_FIELD(app_record, command),
      FIELD(app_record, setup, OR_NULL),
      FIELD(app_record, teardown, OR_NULL),
      FIELD(app_record, metric),
      FIELD(app_record, rounds_wanted, WHOLE),
      FIELD(app_record, rounds_finished, WHOLE),
      FIELD(app_record, seed, WHOLE),
      FIELD(app_record, timeout_seconds, OR_NULL),
      FIELD(app_record, threshold),
      FIELD(app_record, rate_limited),
      FIELD(app_record, wall_seconds, OR_NULL),
      FIELD(app_record, client_cpu_seconds, OR_NULL),
      FIELD(app_record, server_cpu_seconds, OR_NULL),
      FIELD(app_record, client_cpu_ns_per_op, OR_NULL),
      FIELD(app_record, server_cpu_ns_per_op, OR_NULL),
      FIELD(app_record, output_tail));

SHAPE(pgbench_record,
      FIELD(pgbench_record, mode),
      FIELD(pgbench_record, size),
      FIELD(pgbench_record, server_version),
      FIELD(pgbench_record, scale, WHOLE),
      FIELD(pgbench_record, clients, WHOLE),
      FIELD(pgbench_record, seconds, WHOLE),
      FIELD(pgbench_record, database_bytes, WHOLE),
      FIELD(pgbench_record, memory_limit_bytes, WHOLE),
      FIELD(pgbench_record, system_caches_dropped));

SHAPE_WITH(row, row_loaded,
	   FIELD(row, id, REQUIRED),
	   FIELD(row, arm, STRICT),
	   WORD(row, status, status_names, REQUIRED),
	   REASON_FIELDS(row, reason, STRICT),
	   FIELD(row, per, MEASURED),
	   FIELD(row, unit, .when = has_figures, STRICT),
	   WORD_AS(row, higher_is_better, "better", directions, MEASURED),
	   WORD_AS(row, follows_core_clock, "clock", clocks, MEASURED),
	   ESTIMATE_AS(row, time, "value", "low", "high", MEASURED),
	   RESOLVED(row, time, .when = is_measured),
	   ESTIMATE_AS(row, cycles, "cycles", "cycles_low", "cycles_high", MEASURED),
	   FIELD(row, syscalls_per_op, MEASURED),
	   OBJECT(row, versus_default, versus, OPTIONAL, MEASURED),
	   ARRAY_AS(row, rounds, round_count, "rounds", OPTIONAL, STRICT),
	   ARRAY_AS(row, rounds_cycles, round_count, "rounds_cycles", OPTIONAL, STRICT),
	   LIST_FIELD(row, cpus, OPTIONAL),
	   FIELD(row, placement),
	   FIELD(row, control),
	   FIELD(row, floor, OPTIONAL),
	   FIELD(row, spread, .when = is_measured),
	   FIELD(row, round_trip_ns),
	   OBJECT(row, curve, curve, OPTIONAL),
	   MAP_FIELD(row, counters, OPTIONAL),
	   FIELD(row, mean),
	   FIELD(row, batches, WHOLE),
	   FIELD(row, quiet_batches, WHOLE),
	   FIELD(row, ops_per_batch, WHOLE),
	   FIELD(row, core_ghz),
	   FIELD(row, kernel_returns),
	   FIELD(row, kernel_indirect_branches),
	   POINTER(row, app, app_record),
	   POINTER(row, pgbench, pgbench_record),
	   WORD(row, verdict, verdict_names));
/* clang-format on */
