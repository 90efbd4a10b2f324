/* SPDX-License-Identifier: GPL-2.0-only */
/* The text format is a list of sections, each of which prints nothing if it has nothing to say. */
#ifndef SPECTOLL_OUTPUT_TEXT_H
#define SPECTOLL_OUTPUT_TEXT_H

#include <stdio.h>

#include "result/result.h"

struct section {
	/* heading 10, cost 15, rows 20, arms 30, curves 40, app 50, breakdown 60, profile 70 */
	int order;
	void (*print)(const struct result *result, FILE *out); /* starts with an empty line */
};

void section_register(const struct section *section);
int text_print(const struct result *result, FILE *out);

#define SECTION(descriptor)                                                  \
	static void __attribute__((constructor)) register_##descriptor(void) \
	{                                                                    \
		section_register(&descriptor);                               \
	}

#endif
