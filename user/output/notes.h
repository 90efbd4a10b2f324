/* SPDX-License-Identifier: GPL-2.0-only */
/* Numbered notes under a table, so that a reason which many lines share is given once. */
#ifndef SPECTOLL_OUTPUT_NOTES_H
#define SPECTOLL_OUTPUT_NOTES_H

#include <stdio.h>

struct notes {
	const char **texts;
	size_t count;
};

/* The mark for this text, such as "[2]". */
const char *notes_mark(struct notes *notes, const char *text);
/* Prints them, and forgets them. */
void notes_print(struct notes *notes, FILE *out);

#endif
