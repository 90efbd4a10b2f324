/* SPDX-License-Identifier: GPL-2.0-only */
/* A sub-command: one file, one descriptor, one table of options. */
#ifndef SPECTOLL_CMD_COMMAND_H
#define SPECTOLL_CMD_COMMAND_H

#include <stdbool.h>
#include <stddef.h>

enum exit_code {
	EXIT_FINE = 0,
	EXIT_SLOWER = 1,
	EXIT_ERROR = 2,
	EXIT_UNDECIDED = 4, /* nothing could be measured or decided */
};

struct string_list {
	const char **items;
	size_t count;
};

/* A row of an option table. Exactly one destination is set, and decides how the value is read. */
struct option_spec {
	const char *name;
	char letter;
	const char *value_name; /* for --help; NULL for a flag */
	const char *help;
	bool *flag;
	const char **text;
	struct string_list *list; /* the option may be repeated */
	long *integer;
	double *real;
	double min, max; /* of an integer or a real */
};

/* For a command whose text has detail to hold back. It needs output/terminal.h. */
#define VERBOSE_OPTION(what) { "verbose", 'v', NULL, what, .flag = &verbose }

struct command {
	const char *name;
	const char *synopsis; /* what follows the name in the usage line */
	const char *summary; /* NULL hides the command from --help */
	const char *examples; /* one or two command lines */
	/* What exit codes 0, 1 and 4 mean here. NULL is "success" for 0, and unused for the rest.
	 */
	const char *exit_fine, *exit_slower, *exit_undecided;
	const struct option_spec *options; /* ends with an empty row; may be NULL */
	int min_operands, max_operands; /* -1 is no limit */
	bool runs_command; /* the first operand ends the options */
	/* The exit code for an error, where these arguments make it other than EXIT_ERROR. */
	int (*error_code)(int argc, char **argv);
	/*
	 * Gets the operands, ended by NULL. Returns an exit code, or a negative errno with the
	 * failure set, which main() prints.
	 */
	int (*run)(int count, char **operands);
};

void command_register(const struct command *command);
const struct command *command_find(const char *name);
const struct command *command_at(size_t index); /* NULL past the last */

#define COMMAND(descriptor)                                                  \
	static void __attribute__((constructor)) register_##descriptor(void) \
	{                                                                    \
		command_register(&descriptor);                               \
	}

/* Fills in the options' destinations. Returns the first operand's index, or 0 after --help. */
int options_parse(const struct command *command, int argc, char **argv);

#endif
