// SPDX-License-Identifier: GPL-2.0-only
/* spectoll mitigations: the table itself, whatever this machine runs. */
#include "cmd/command.h"
#include "mitigation/table.h"
#include "output/table.h"
#include "result/catalogue.h"

static bool as_json;

static int run_mitigations(int count, char **operands)
{
	struct table table = { .columns = "lw" };
	const struct mitigation *row;

	(void)count;
	(void)operands;
	if (as_json)
		return catalogue_print_json(stdout);
	for (size_t i = 0; (row = mitigation_at(i)); i++)
		table_add(&table, "%s\t%s: %s", row->name, row->title, row->runs);
	table_print(&table, stdout);
	return 0;
}

static const struct command mitigations_command = {
	.name = "mitigations",
	.synopsis = "[--json]",
	.summary = "List every mitigation that spectoll knows, and what it runs",
	.examples = "spectoll mitigations --json",
	.options =
		(const struct option_spec[]){
			{ "json", 0, NULL, "Print JSON, with steps, flags and boot options",
			  .flag = &as_json },
			{ 0 },
		},
	.run = run_mitigations,
};
COMMAND(mitigations_command)
