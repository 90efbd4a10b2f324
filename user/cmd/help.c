// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/keep.h"
#include "cmd/help.h"
#include "output/table.h"

void help_overview(FILE *out)
{
	struct table table = { .columns = "lw", .indent = 2 };
	const struct command *command;

	fputs("Usage: spectoll COMMAND [OPTION...]\n\n"
	      "Measures what CPU vulnerability mitigations cost.\n\n",
	      out);
	for (size_t i = 0; (command = command_at(i)); i++) {
		if (command->summary)
			table_add(&table, "%s\t%s", command->name, command->summary);
	}
	table_print(&table, out);
	fputs("\nStart with 'spectoll cost'. 'spectoll help COMMAND' explains one command.\n", out);
}

static void print_options(const struct command *command)
{
	struct table table = { .columns = "lw", .indent = 2 };

	for (const struct option_spec *spec = command->options; spec && spec->name; spec++)
		table_add(&table, "%s--%s %s\t%s",
			  spec->letter ? keepf("-%c, ", spec->letter) : "    ", spec->name,
			  spec->value_name ?: "", spec->help);
	table_add(&table, "-h, --help\tShow this help");
	table_print(&table, stdout);
}

static void print_exit_codes(const struct command *command)
{
	const char *meanings[] = {
		[EXIT_FINE] = command->exit_fine ?: "Success",
		[EXIT_SLOWER] = command->exit_slower,
		[EXIT_ERROR] = "An error",
		[EXIT_UNDECIDED] = command->exit_undecided,
	};

	puts("\nExit codes:");
	for (size_t code = 0; code < ARRAY_SIZE(meanings); code++) {
		if (meanings[code])
			print_wrapped(stdout, keepf("  %zu", code), 5, "%s", meanings[code]);
	}
}

void help_command(const struct command *command)
{
	const char *usage = keepf("Usage: spectoll %s", command->name);

	print_wrapped(stdout, usage, (int)strlen(usage) + 1, "%s", command->synopsis ?: "");
	putchar('\n');
	print_wrapped(stdout, "", 0, "%s.", command->summary ?: "For spectoll's own use");
	putchar('\n');
	print_options(command);
	if (command->examples)
		puts("\nExamples:");
	for (const char *line = command->examples; line && *line;) {
		int length = strcspn(line, "\n");

		printf("  $ %.*s\n", length, line);
		line += length + !!line[length];
	}
	print_exit_codes(command);
}
