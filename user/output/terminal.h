/* SPDX-License-Identifier: GPL-2.0-only */
/* What standard output can show. */
#ifndef SPECTOLL_OUTPUT_TERMINAL_H
#define SPECTOLL_OUTPUT_TERMINAL_H

#include <stdbool.h>
#include <stddef.h>

enum colour {
	PLAIN = 0,
	BOLD = 1,
	DIM = 2,
	RED = 31,
	GREEN = 32,
	YELLOW = 33,
};

/* Set by --verbose: the text gives the detail behind its answer. */
extern bool verbose;

/* $COLUMNS, or the terminal's width, or 80 in a pipe. */
size_t terminal_columns(void);
/* For text that goes into a mail: this many columns, and no colour. */
void terminal_fix(size_t columns);

/* The text in a colour, if this is a terminal and NO_COLOR is not set. */
const char *coloured(enum colour colour, const char *text);

#endif
