// SPDX-License-Identifier: GPL-2.0-only
/* A comparison as text. */
#include <math.h>

#include "output/comparison.h"
#include "output/export.h"
#include "output/table.h"

static void add_side(struct table *table, const char *name, const struct side_record *side)
{
	table_add(table, "%s\t%s%s: %zu run%s in %zu boot%s", name, printable(side->path).text,
		  *side->label ? keepf(" \"%s\"", printable(side->label).text) : "", side->runs,
		  side->runs == 1 ? "" : "s", side->boots, side->boots == 1 ? "" : "s");
}

static struct printable name_of(const char *name, const char *arm)
{
	return printable(same(arm, "default") ? name : keepf("%s (%s)", name, arm));
}

static struct figure figure_or(double value, const char *absent)
{
	struct figure text = figure(value);

	if (isnan(value))
		snprintf(text.text, sizeof(text.text), "%s", absent);
	return text;
}

/* Two cells: "+3.1%" and "[+1.7%, +4.5%]", or the difference itself where there is no ratio. */
static const char *change_cells(const struct shift *shift)
{
	const struct estimate *change = &shift->change, *difference = &shift->difference;

	if (!isnan(change->value))
		return keepf("%s\t[%s, %s]", figure_change(change->value).text,
			     figure_change(change->low).text, figure_change(change->high).text);
	if (isnan(difference->value))
		return "\t";
	return keepf("%s%s\t[%s, %s]", difference->value > 0 ? "+" : "",
		     figure(difference->value).text, figure(difference->low).text,
		     figure(difference->high).text);
}

static void add_counters(struct table *table, const struct row_comparison *row)
{
	const char *unavailable = NULL;

	list_for_each(counter, row->counters) {
		const struct counter_shift *count = &counter->value;
		struct printable name = printable(counter->name);

		if (isnan(count->before) && isnan(count->after))
			unavailable = keepf("%s%s %s", unavailable ?: "unavailable",
					    unavailable ? "," : ":", name.text);
		else
			table_span(table, 6, "%s: %s -> %s%s", name.text,
				   figure_or(count->before, "unavailable").text,
				   figure_or(count->after, "unavailable").text,
				   isnan(count->change) ?
					   "" :
					   keepf(" (%s)", figure_change(count->change).text));
	}
	if (unavailable)
		table_span(table, 6, "%s", unavailable);
}

static void print_rows(const struct comparison *comparison, FILE *out)
{
	struct table table = { .columns = "lrrlrlw", .indent = 2 };

	if (!comparison->comparisons.count) {
		fputs("\nNeither side measured any of these benchmarks.\n", out);
		return;
	}
	fprintf(out, "\nAFTER against BEFORE; + is more, and the threshold is %g%%",
		100 * comparison->threshold);
	if (comparison->table_size > 1)
		fprintf(out, "; the %zu intervals hold jointly", comparison->table_size);
	fputc('\n', out);
	table_add(&table, "benchmark\tbefore\tafter\tunit\tchange\t[95%% interval]\tverdict");
	list_for_each(row, comparison->comparisons) {
		table_add(&table, "%s\t%s\t%s\t%s\t%s\t%s%s%s%s", name_of(row->id, row->arm).text,
			  figure_or(row->shift.before, "-").text,
			  figure_or(row->shift.after, "-").text, printable(row->unit).text,
			  change_cells(&row->shift), verdict_names[row->shift.verdict],
			  row->reason.code ? ": " : "", printable(row->reason.text ?: "").text,
			  row->higher_is_better ? " (higher is better)" : "");
		add_counters(&table, row);
	}
	table_print(&table, out);
	fprintf(out, "\nIn all: %zu slower, %zu faster, %zu same, %zu inconclusive\n",
		comparison_count(comparison, VERDICT_SLOWER),
		comparison_count(comparison, VERDICT_FASTER),
		comparison_count(comparison, VERDICT_SAME),
		comparison_count(comparison, VERDICT_INCONCLUSIVE));
}

/* A part that stood still is left to the JSON. */
static bool is_news(const struct part_comparison *part)
{
	return verdict_is_change(part->shift.verdict) ||
	       part->reason.code == REASON_PRICED_UNLIKE || part->reason.code == REASON_IN_THE_REST;
}

static void print_breakdown(const struct comparison *comparison, FILE *out)
{
	struct table table = { .columns = "llrrw", .indent = 2 };
	bool judged = false;

	list_for_each(part, comparison->breakdown) {
		judged |= !part->reason.code;
		if (!is_news(part))
			continue;
		if (!table.lines.count) {
			fputs("\nWhat moved in the breakdown, in ns\n", out);
			table_add(&table, "event\tpart\tbefore\tafter\tchange [95%% interval]");
		}
		table_add(&table, "%s\t%s\t%s\t%s\t%s", name_of(part->event, part->arm).text,
			  printable(part->part).text, figure_or(part->shift.before, "-").text,
			  figure_or(part->shift.after, "-").text,
			  printable(part->reason.text ?: change_cells(&part->shift)).text);
	}
	if (judged && !table.lines.count)
		fputs("\nNo part of the breakdown moved by enough to be seen.\n", out);
	table_print(&table, out);
}

void comparison_print(const struct comparison *comparison, FILE *out)
{
	struct table sides = { .columns = "lw" };

	add_side(&sides, "BEFORE (baseline)", &comparison->before);
	add_side(&sides, "AFTER", &comparison->after);
	table_print(&sides, out);
	if (comparison->emulated)
		fputs("Measured on an " EMULATED_NOTICE ".\n", out);
	fputs(comparison->differences.count ?
		      "\nWhat differs between the machines\n" :
		      "\nNothing that was recorded differs between the machines.\n",
	      out);
	differences_print(&comparison->differences, out);
	print_rows(comparison, out);
	print_breakdown(comparison, out);
	if (comparison->notes.count)
		fputc('\n', out);
	list_for_each(note, comparison->notes)
		print_wrapped(out, "-", 2, "%s", printable(*note).text);
}
