// SPDX-License-Identifier: GPL-2.0-only
/* Works a saved result's mitigations, breakdown and checks out anew, from its record and rows. */
#include "cmd/command.h"
#include "cmd/measure.h"
#include "mitigation/state.h"
#include "model/breakdown.h"
#include "model/checks.h"
#include "model/savings.h"
#include "output/terminal.h"
#include "output/text.h"

static const char *counts_path;
static bool as_json;

static int add_checks(struct result *result)
{
	struct check checks[MAX_CHECKS];
	size_t count = checks_run(result, checks);
	int err = 0;

	list_for_each(check, result->checks)
		codec_free(&check_shape, check);
	result->checks.count = 0;
	for (size_t i = 0; !err && i < count; i++)
		err = list_add(result->checks, checks[i]);
	return err;
}

static int rebuild(int count, char **operands)
{
	struct result result;
	int err;

	(void)count;
	err = result_load(operands[0], &result);
	if (err)
		return err;
	err = state_derive(&result.machine) ?: use_counts(counts_path, &result);
	err = err ?: breakdown_build(&result);
	err = err ?: savings_build(&result);
	err = err ?: add_checks(&result);
	if (!err)
		err = as_json ? result_print_json(&result, stdout) : text_print(&result, stdout);
	result_free(&result);
	return err;
}

static const struct command rebuild_command = {
	.name = "rebuild",
	.synopsis = "FILE [--counts CENSUS] [--json]",
	.summary = "Work a saved result's breakdown out again, with this version's model",
	.examples = "spectoll rebuild old.json --counts census.json",
	.options =
		(const struct option_spec[]){
			COUNTS_OPTION(counts_path),
			{ "json", 0, NULL, "Print JSON", .flag = &as_json },
			VERBOSE_OPTION("Also print how each figure of the answer was made"),
			{ 0 },
		},
	.min_operands = 1,
	.max_operands = 1,
	.run = rebuild,
};
COMMAND(rebuild_command)
