// SPDX-License-Identifier: GPL-2.0-only
/* A comparison as KTAP version 1. A slower row fails, and an inconclusive one is skipped. */
#include "output/compare/phrases.h"
#include "output/comparison.h"
#include "output/export.h"

void comparison_print_ktap(const struct comparison *comparison, FILE *out)
{
	size_t number = 0;

	fprintf(out, "KTAP version 1\n1..%zu\n", comparison->comparisons.count);
	export_comment(out, "before", comparison->before.path);
	export_comment(out, "after", comparison->after.path);
	list_for_each(note, comparison->notes)
		export_comment(out, "note", *note);
	list_for_each(row, comparison->comparisons) {
		struct printable name = export_name(row->id, row->arm);
		const char *figures = phrase_figures(comparison, row);
		enum verdict verdict = row->shift.verdict;

		if (*figures)
			export_comment(out, name.text,
				       keepf("%s: %s", verdict_names[verdict], figures));
		fprintf(out, "%s %zu %s", verdict == VERDICT_SLOWER ? "not ok" : "ok", ++number,
			name.text);
		if (verdict == VERDICT_INCONCLUSIVE) {
			fputs(" # SKIP ", out);
			export_line(out, row->reason.text, "#", false);
		}
		fputc('\n', out);
	}
	export_comment(out, "summary", comparison->summary);
}
