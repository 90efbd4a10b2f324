/* SPDX-License-Identifier: GPL-2.0-only */
/* How a run's benchmarks were run. */
#ifndef SPECTOLL_RESULT_RUN_H
#define SPECTOLL_RESULT_RUN_H

#include "result/codec.h"

/* The level of the references that marked a batch as quiet, on one CPU. */
struct plateau_record {
	double cpu;
	double nops_per_cycle, width;
	const char *width_source;
	double core_ghz;
	const char *benchmark, *arm; /* that has this plateau to itself */
	struct kept kept;
};

struct run_record {
	const char *version, *started;
	double seconds, cpu;
	const char *core_type;
	double seed, budget_seconds, message_bytes;
	bool interrupted;
	const char *clocksource_after;
	double tsc_ghz;
	LIST(struct plateau_record) plateaus;
	struct kept kept;
};

extern const struct shape plateau_record_shape, run_record_shape;

#endif
