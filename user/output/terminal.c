// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/keep.h"
#include "output/terminal.h"

#define PIPE_COLUMNS 80
/* No layout is tried in fewer. */
#define FEWEST_COLUMNS 40

bool verbose;
static size_t fixed_columns;

size_t terminal_columns(void)
{
	long columns = strtol(getenv("COLUMNS") ?: "", NULL, 10);
	struct winsize window;

	if (fixed_columns)
		return fixed_columns;
	if (columns <= 0 && !ioctl(STDOUT_FILENO, TIOCGWINSZ, &window))
		columns = window.ws_col;
	/* A serial console has a width of 0. */
	if (columns <= 0)
		return PIPE_COLUMNS;
	return columns < FEWEST_COLUMNS ? FEWEST_COLUMNS : columns;
}

void terminal_fix(size_t columns)
{
	fixed_columns = columns;
}

const char *coloured(enum colour colour, const char *text)
{
	const char *no_colour = getenv("NO_COLOR");

	if (colour == PLAIN || !*text || fixed_columns || (no_colour && *no_colour) ||
	    same(getenv("TERM"), "dumb") || !isatty(STDOUT_FILENO))
		return text;
	return keepf("\033[%dm%s\033[0m", colour, text);
}
