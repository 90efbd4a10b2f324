/* SPDX-License-Identifier: GPL-2.0-only */
/* What every command that measures does: the engine, then the model. */
#ifndef SPECTOLL_CMD_MEASURE_H
#define SPECTOLL_CMD_MEASURE_H

#include "engine/engine.h"

/* engine_run(), then the breakdown, and a warning for each of the model's checks that fails. */
int measure_and_explain(const struct run_request *request, const struct machine *machine,
			struct result *result);

#endif
