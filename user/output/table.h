/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Columns and prose that fit the terminal:
 *
 *	struct table table = { .columns = "lrw", .indent = 2 };
 *
 *	table_add(&table, "%s\t%s\t%s", printable(row->id).text, figure(ns).text, note);
 *	table_print(&table, out);
 *
 * Text from a file must pass through printable(), or its tabs would start new cells.
 */
#ifndef SPECTOLL_OUTPUT_TABLE_H
#define SPECTOLL_OUTPUT_TABLE_H

#include <stdio.h>

#include "base/error.h"
#include "base/types.h"
#include "output/terminal.h"

struct table_line {
	const char *text;
	int span_indent; /* -1 for a line of cells */
};

struct table {
	/*
	 * A letter for each of up to 16 columns: l or r for its alignment, or w for one that wraps
	 * when the table is too wide. Before anything wraps, columns marked R are left out, from
	 * the left, until it fits. A column that is empty throughout takes no room.
	 */
	const char *columns;
	int indent;
	LIST(struct table_line) lines;
};

/* A line whose cells are parted by tabs. It may have fewer cells than the table has columns. */
void table_add(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);
/* Prose across all columns, with an indent of its own. It sets no column's width. */
void table_span(struct table *table, int indent, const char *format, ...) PRINTF_LIKE(3, 4);
/* Prints the lines, and forgets them. */
void table_print(struct table *table, FILE *out);

/* Prints the label, padded to the indent, then the text, whose further lines keep that indent. */
void print_wrapped(FILE *out, const char *label, int indent, const char *format, ...)
	PRINTF_LIKE(4, 5);

#endif
