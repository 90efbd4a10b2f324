/* SPDX-License-Identifier: GPL-2.0-only */
/* Measures benchmarks under arms, and fills in a result's rows. */
#ifndef SPECTOLL_ENGINE_ENGINE_H
#define SPECTOLL_ENGINE_ENGINE_H

#include <stdint.h>

#include "bench/bench.h"
#include "engine/arms/arm.h"
#include "result/result.h"

#define MAX_CPU_NUMBER 1000000

struct run_request {
	const char *const *patterns; /* none means the default set */
	size_t pattern_count;
	bool all;
	struct arm_list arms; /* empty means "default" alone */
	long cpu, peer_cpu; /* -1 leaves the choice to the engine */
	long message_bytes;
	double budget_seconds; /* 0 suits it to the number of rows */
	long rounds, batches; /* 0 leaves the count to the budget */
	long seed; /* -1 picks one */
	bool counters;
};

#define RUN_REQUEST_DEFAULTS                                                \
	{                                                                   \
		.cpu = -1, .peer_cpu = -1, .message_bytes = 512, .seed = -1 \
	}

/* machine_read(), with the module's state where there is one. Fails unless this is x86-64. */
int engine_read_machine(struct machine *machine);

/* Adds the rows, "run" and the warnings. A signal keeps what was measured. */
int engine_run(const struct run_request *request, const struct machine *machine,
	       struct result *result);

#endif
