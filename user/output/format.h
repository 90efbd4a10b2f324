/* SPDX-License-Identifier: GPL-2.0-only */
/* The ways to print a result: one file each. */
#ifndef SPECTOLL_OUTPUT_FORMAT_H
#define SPECTOLL_OUTPUT_FORMAT_H

#include <stdio.h>

#include "result/result.h"

struct format {
	const char *name;
	int (*print)(const struct result *result, FILE *out);
	/*
	 * For several results, if printing them one after another will not do. Each is added to a
	 * body, and `finish` prints that with what must stand around it.
	 */
	int (*add)(const struct result *result, const char *path, size_t index, FILE *body);
	int (*finish)(const char *body, size_t count, FILE *out);
};

/* The KCIDB build that results belong to, as ORIGIN:ID. Without one, the export makes one up. */
extern const char *kcidb_build_id;

void format_register(const struct format *format);
/* NULL, with a failure that lists the formats, for an unknown name. */
const struct format *format_find(const char *name);

#define FORMAT(descriptor)                                                   \
	static void __attribute__((constructor)) register_##descriptor(void) \
	{                                                                    \
		format_register(&descriptor);                                \
	}

#endif
