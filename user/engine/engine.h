/* SPDX-License-Identifier: GPL-2.0-only */
/* Measures benchmarks under arms, and fills in a result's rows. */
#ifndef SPECTOLL_ENGINE_ENGINE_H
#define SPECTOLL_ENGINE_ENGINE_H

#include "bench/bench.h"
#include "engine/request.h"
#include "result/result.h"

/* machine_read(), with the module's state where there is one. Fails unless this is x86-64. */
int engine_read_machine(struct machine *machine);

/* Adds the rows, "run" and the warnings. A signal keeps what was measured. */
int engine_run(const struct run_request *request, const struct machine *machine,
	       struct result *result);

#endif
