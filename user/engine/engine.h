/* SPDX-License-Identifier: GPL-2.0-only */
/* Measures benchmarks under arms, and fills in a result's rows. */
#ifndef SPECTOLL_ENGINE_ENGINE_H
#define SPECTOLL_ENGINE_ENGINE_H

#include <stdint.h>

#include "engine/arms/arm.h"
#include "result/result.h"

#define MAX_CPU_NUMBER 1000000
/* What a pipe holds, by default. */
#define MAX_MESSAGE_BYTES 65536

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

/* machine_read(), with the module's state where there is one. */
int engine_read_machine(struct machine *machine);

/* Adds the rows, "run", the breakdown and the warnings. A signal keeps what was measured. */
int engine_run(const struct run_request *request, const struct machine *machine,
	       struct result *result);

#endif
