// SPDX-License-Identifier: GPL-2.0-only
/* Finds the sub-command, and turns what it returns into an exit code. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/nearest.h"
#include "cmd/command.h"
#include "cmd/help.h"

static int refuse_command(const char *name)
{
	struct nearest nearest = { .typed = name };
	const struct command *command;

	for (size_t i = 0; (command = command_at(i)); i++) {
		if (command->summary)
			nearest_offer(&nearest, command->name);
	}
	return fail(EINVAL, "unknown command '%s'; %s'spectoll help' lists them", name,
		    nearest_hint(&nearest));
}

static int help(const char *name)
{
	if (name && command_find(name))
		help_command(command_find(name));
	else if (name && *name != '-')
		return refuse_command(name);
	else
		help_overview(stdout);
	return EXIT_FINE;
}

static int dispatch(const struct command *command, int argc, char **argv)
{
	int first;

	if (command) {
		first = options_parse(command, argc, argv);
		return first > 0 ? command->run(argc - first, argv + first) : first;
	}
	if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") || !strcmp(argv[0], "help"))
		return help(argv[1]);
	if (strcmp(argv[0], "--version") != 0)
		return refuse_command(argv[0]);
	puts("spectoll " SPECTOLL_VERSION);
	return EXIT_FINE;
}

static volatile sig_atomic_t pipe_closed;

/* A handler, since SIG_IGN would pass on to the commands that we run. */
static void carry_on(int number)
{
	pipe_closed |= number == SIGPIPE;
}

static void die_of(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

/* Otherwise a file or a socket would take the number, and get our messages. */
static void fill_closed_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC); /* reading and writing still fail */
	}
}

int main(int argc, char **argv)
{
	const struct command *command;
	int code;

	if (argc < 2) {
		help_overview(stderr);
		return EXIT_ERROR;
	}
	fill_closed_descriptors();
	/* A launcher that ignores SIGCHLD would take away our children's exit statuses. */
	signal(SIGCHLD, SIG_DFL);
	/* Passing a limit on file size should be an error like a full disk, not sudden death. */
	signal(SIGXFSZ, carry_on);
	/* A reader that has left must not cost the result, or leave the system changed. */
	if (signal(SIGPIPE, carry_on) == SIG_IGN)
		signal(SIGPIPE, SIG_IGN);
	command = command_find(argv[1]);
	code = dispatch(command, argc - 1, argv + 1);
	if ((fflush(stdout) || ferror(stdout)) && code >= 0) {
		if (pipe_closed)
			die_of(interrupted() ?: SIGPIPE);
		code = fail_errno("cannot write to standard output");
	}
	if (code < 0) {
		fprintf(stderr, "spectoll: %s\n", failure());
		code = command && command->error_code ? command->error_code(argc - 1, argv + 1) :
							EXIT_ERROR;
	}
	/* A shell stops its loop only if the child died of the signal. */
	if (interrupted())
		die_of(interrupted());
	return code;
}
