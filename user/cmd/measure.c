// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/measure.h"
#include "model/breakdown.h"
#include "model/checks.h"

int measure_and_explain(const struct run_request *request, const struct machine *machine,
			struct result *result)
{
	struct check checks[MAX_CHECKS];
	int err = engine_run(request, machine, result) ?: breakdown_build(result);
	size_t count = err ? 0 : checks_run(result, checks);

	for (size_t i = 0; i < count && !err; i++) {
		if (checks[i].outcome == CHECK_FAILED)
			err = result_warn(result, "%s: %s", checks[i].name, checks[i].detail);
	}
	return err;
}
