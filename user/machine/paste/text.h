/* SPDX-License-Identifier: GPL-2.0-only */
/* Undoes what editors, terminals and mailers do to a paste. */
#ifndef SPECTOLL_MACHINE_PASTE_TEXT_H
#define SPECTOLL_MACHINE_PASTE_TEXT_H

#include <stddef.h>

/* From UTF-8 or UTF-16 with any line ends: plain lines, for the caller to free. NULL on failure. */
char *paste_decode(const char *data, size_t bytes);

/* Puts a "Field: data" line before the text for each pair of `lscpu --json` in it. */
int paste_flatten_json(char **text);

#endif
