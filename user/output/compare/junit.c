// SPDX-License-Identifier: GPL-2.0-only
/* A comparison as JUnit XML. A slower row is a failure, and an inconclusive one is skipped. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "output/compare/phrases.h"
#include "output/comparison.h"

/* XML has no way to write bytes that are not UTF-8, control characters, U+FFFE or U+FFFF. */
static void print_escaped(FILE *out, const char *before, const char *text, const char *after)
{
	char *valid = text_mend(text, strlen(text));

	fputs(before, out);
	if (valid)
		text_blank_controls(valid);
	for (const char *at = valid ?: ""; *at; at++) {
		if (!strncmp(at, "\xef\xbf\xbe", 3) || !strncmp(at, "\xef\xbf\xbf", 3))
			at += 2;
		else if (strchr("<>&\"", *at))
			fprintf(out, "&#%d;", *at);
		else
			fputc(*at, out);
	}
	fputs(after, out);
	free(valid);
}

static void print_case(FILE *out, const struct comparison *comparison,
		       const struct row_comparison *row)
{
	const char *figures = phrase_figures(comparison, row);
	const char *outcome = keepf("%s: %s", verdict_names[row->shift.verdict], figures);

	print_escaped(out, "    <testcase classname=\"spectoll\" name=\"",
		      phrase_name(row->id, row->arm), "\" time=\"0\">\n");
	if (row->shift.verdict == VERDICT_SLOWER)
		print_escaped(out, "      <failure type=\"slower\" message=\"", outcome, "\"/>\n");
	if (row->shift.verdict == VERDICT_INCONCLUSIVE)
		print_escaped(out, "      <skipped message=\"", row->reason.text, "\"/>\n");
	if (*figures)
		print_escaped(out, "      <system-out>", outcome, "</system-out>\n");
	fputs("    </testcase>\n", out);
}

void comparison_print_junit(const struct comparison *comparison, FILE *out)
{
	size_t skipped = 0;

	list_for_each(row, comparison->comparisons)
		skipped += row->shift.verdict == VERDICT_INCONCLUSIVE;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
		"  <testsuite name=\"spectoll\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" "
		"skipped=\"%zu\" time=\"0\">\n",
		comparison->comparisons.count, comparison_count(comparison, VERDICT_SLOWER),
		skipped);
	list_for_each(row, comparison->comparisons)
		print_case(out, comparison, row);
	fputs("    <system-out>", out);
	list_for_each(note, comparison->notes)
		print_escaped(out, "", *note, "\n");
	print_escaped(out, "", comparison->summary,
		      "</system-out>\n  </testsuite>\n</testsuites>\n");
}
