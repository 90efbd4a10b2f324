// SPDX-License-Identifier: GPL-2.0-only
/*
 * Go's benchmark format. benchstat takes each line for an independent sample, so a run gives one
 * line for a row, not one for each round. It also splits its tables by every "key: value" line,
 * so what may differ between the sides is a comment.
 */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "output/export.h"
#include "output/format.h"

static void print_row(FILE *out, const struct row *row)
{
	struct printable name = export_word(row->id, ".");
	struct printable unit =
		export_word(strcmp(row->unit, "ns") != 0 ? row->unit : "ns/op", "/%");

	if (row->status != ROW_OK) {
		fprintf(out, "# %s, ", export_name(row->id, row->arm).text);
		fprintf(out, "%s: ", row_status_name(row->status));
		export_line(out, row->reason.text, "", false);
		fputc('\n', out);
		return;
	}
	if (strcmp(row->unit, "ns") != 0 || row->higher_is_better)
		fprintf(out, "Unit %s better=%s\n", unit.text,
			row->higher_is_better ? "higher" : "lower");
	name.text[0] = (char)toupper(name.text[0]);
	fprintf(out, "Benchmark%s/arm=%s 1 %s %s", name.text, export_word(row->arm, ".").text,
		export_number(row->time.value).text, unit.text);
	if (isfinite(row->cycles.value))
		fprintf(out, " %s cycles/op", export_number(row->cycles.value).text);
	fputc('\n', out);
}

static int print_benchstat(const struct result *result, FILE *out)
{
	export_heading(out, result);
	/* This one key is meant to split tables: an emulated time must not meet a real one. */
	fprintf(out, "times: %s\n", result_is_emulated(result) ? "emulated" : "real");
	fputs("Unit cycles/op better=lower\n", out);
	for (size_t i = 0; i < result->row_count; i++)
		print_row(out, &result->rows[i]);
	return 0;
}

static const struct format benchstat = { .name = "benchstat", .print = print_benchstat };
FORMAT(benchstat)
