/* SPDX-License-Identifier: GPL-2.0-only */
/* One benchmark, or one application, under one arm. docs/result.schema.json describes each key. */
#ifndef SPECTOLL_RESULT_ROW_H
#define SPECTOLL_RESULT_ROW_H

#include "result/reason.h"

#define ID_BYTES 96

enum row_status {
	ROW_OK,
	ROW_DISTURBED,
	ROW_SKIPPED,
	ROW_FAILED,
};

enum verdict {
	VERDICT_NONE, /* nothing was compared */
	VERDICT_INCONCLUSIVE,
	VERDICT_SAME,
	VERDICT_SLOWER,
	VERDICT_FASTER,
	VERDICTS,
};

extern const char *const verdict_names[VERDICTS];

/* An arm less the default arm, from paired rounds. */
struct versus {
	struct estimate difference; /* in the row's unit */
	struct estimate change; /* as a fraction */
	struct kept kept;
};

/* A point of a curve over size. `name` is NULL in any other row. */
struct curve {
	const char *name, *unit;
	double size;
	struct kept kept;
};

/* In a failed application's reason, between the cause and the last lines of its output. */
#define APP_TAIL_MARK "; its output ends: "

/* How an application was run. The times are medians over its rounds. */
struct app_record {
	LIST(const char *) command;
	const char *setup, *teardown, *metric;
	double rounds_wanted, rounds_finished, seed;
	double timeout_seconds, threshold;
	bool rate_limited;
	double wall_seconds, client_cpu_seconds, server_cpu_seconds;
	double client_cpu_ns_per_op, server_cpu_ns_per_op;
	const char *output_tail;
	struct kept kept;
};

/* What spectoll-lab pgbench adds. */
struct pgbench_record {
	const char *mode, *size, *server_version;
	double scale, clients, seconds, database_bytes, memory_limit_bytes;
	struct flag system_caches_dropped;
	struct kept kept;
};

struct row {
	char id[ID_BYTES];
	char arm[ID_BYTES];
	enum row_status status;
	struct reason reason; /* for every status but ROW_OK */
	char per[ID_BYTES]; /* what one operation is */
	char unit[ID_BYTES];
	bool higher_is_better;
	bool follows_core_clock; /* and is then compared in cycles */
	struct estimate time, cycles;
	double *rounds, *rounds_cycles; /* each NULL or round_count long */
	size_t round_count;
	double syscalls_per_op;
	double kernel_returns,
		kernel_indirect_branches; /* of one operation, by a trusted counter */
	struct versus versus_default;
	enum verdict verdict; /* of an application's arm against the default arm */

	double mean; /* over all batches, quiet or not */
	double batches, quiet_batches, ops_per_batch;
	double core_ghz;
	LIST(int) cpus; /* the measuring CPU, then its peer's */
	const char *placement;
	const char *control; /* the id of the row that does the same without the thing under test */
	bool floor; /* it times only the method's own floor */
	double spread; /* the benchmark's cautious default between runs, as a fraction */
	double round_trip_ns; /* of a cache line between its two cores */
	struct curve curve;
	MAP(double) counters;
	struct app_record *app;
	struct pgbench_record *pgbench;
	struct kept kept;
};

extern const struct shape row_shape, app_record_shape, pgbench_record_shape;

/* Any status but ROW_OK. Returns 0, so that a caller can end with it. */
int row_set_status(struct row *row, enum row_status status, struct reason reason);
bool row_has_value(const struct row *row);
const char *row_status_name(enum row_status status);

#endif
