// SPDX-License-Identifier: GPL-2.0-only
/* The text format's tables of `spectoll app`: one for each command, a line for each arm. */
#include <math.h>
#include <string.h>

#include "output/figure.h"
#include "output/table.h"
#include "output/text.h"

/* A time is shown in the unit that suits its size. */
struct scale {
	double divisor;
	const char *unit;
};

static struct scale scale_time(double ns)
{
	if (ns >= 1e9)
		return (struct scale){ 1e9, "s" };
	return ns >= 1e6 ? (struct scale){ 1e6, "ms" } : (struct scale){ 1e3, "us" };
}

static const char *interval(struct figure low, struct figure high, bool exists)
{
	return exists ? keepf("[%s, %s]", low.text, high.text) : "";
}

/* A user's own metric can be far below the two decimals that suit nanoseconds. */
static struct figure any_figure(double value)
{
	struct figure out = figure(value);

	if (value && fabs(value) < 1)
		snprintf(out.text, sizeof(out.text), "%#.3g", value);
	return out;
}

static const char *cpu_time(double ns)
{
	struct scale scale = scale_time(ns);

	return isnan(ns) ? "-" : keepf("%s %s", figure(ns / scale.divisor).text, scale.unit);
}

static bool counts_operations(const struct row *row)
{
	return row->app && !isnan(row->app->client_cpu_ns_per_op);
}

static const char *value_interval(const struct row *row, double divisor)
{
	return interval(any_figure(row->time.low / divisor), any_figure(row->time.high / divisor),
			!isnan(row->time.low));
}

/* The interval is the change's where arms are compared, and else the median's. */
static void add_figures(struct table *table, const struct row *row, double divisor, bool compares)
{
	const struct estimate *change = &row->versus_default.change;
	struct figure median = any_figure(row->time.value / divisor);

	if (row->verdict)
		table_add(table, "%s\t%s\t%s\t%s\t%s", row->arm, median.text,
			  figure_change(change->value).text,
			  interval(figure_change(change->low), figure_change(change->high),
				   !isnan(change->low)),
			  coloured(row->verdict == VERDICT_SLOWER ? RED : PLAIN,
				   verdict_names[row->verdict]));
	else
		table_add(table, "%s\t%s\t\t%s", row->arm, median.text,
			  compares ? "" : value_interval(row, divisor));
}

static void print_detail(const struct row *model, const struct row *end, double divisor, FILE *out)
{
	struct table table = { .columns = "llrr", .indent = 2 };
	bool per_op = counts_operations(model);

	fputc('\n', out);
	table_add(&table, "arm\tmedian's 95%% interval\tclient\tserver");
	for (const struct row *row = model; row < end; row++) {
		const struct app_record *app = row->app;

		if (app && row_has_value(row))
			table_add(&table, "%s\t%s\t%s\t%s", row->arm, value_interval(row, divisor),
				  cpu_time(per_op ? app->client_cpu_ns_per_op :
						    app->client_cpu_seconds * 1e9),
				  cpu_time(per_op ? app->server_cpu_ns_per_op :
						    app->server_cpu_seconds * 1e9));
	}
	table_span(&table, 2, "Client and server are CPU time for each %s.",
		   per_op ? model->per : "round");
	table_print(&table, out);
}

static void print_failure(const struct row *row, FILE *out)
{
	const char *tail = row->app ? row->app->output_tail ?: "" : "";
	double finished = row->app ? row->app->rounds_finished : 0;
	struct printable reason = printable(row->reason.text);
	char *mark = strstr(reason.text, APP_TAIL_MARK);

	if (mark && *tail)
		*mark = '\0';
	print_wrapped(out,
		      keepf("  %s %s%s:", row->arm, row_status_name(row->status),
			    finished > 0 ? keepf(" after round %.0f", finished) : ""),
		      4, "%s", reason.text);
	while (*tail) {
		int length = strcspn(tail, "\n");

		print_wrapped(out, "      |", 8, "%s", printable(keepf("%.*s", length, tail)).text);
		tail += length + !!tail[length];
	}
}

static void print_title(const struct row *row, FILE *out)
{
	const char *words = "";

	/* A shell's glob can give thousands of words, and a few lines are enough to know it by. */
	for (size_t i = 0; row->app && i < row->app->command.count; i++) {
		struct printable text = printable(row->app->command.items[i]);

		if (strlen(words) > sizeof(text.text)) {
			words = keepf("%s ...", words);
			break;
		}
		words = keepf(!*text.text || strchr(text.text, ' ') ? "%s '%s'" : "%s %s", words,
			      text.text);
	}
	fputc('\n', out);
	print_wrapped(out, keepf("%s%s", row->id, *words ? ":" : ""), 5, "%s", words);
}

static void print_table(const struct row *first, const struct row *end, FILE *out)
{
	struct table table = { .columns = "lrrll", .indent = 2 };
	/* The first with a value, and the first in doubt. */
	const struct row *model = NULL, *disturbed = NULL;
	struct scale scale = { 1, "" };
	bool compares = false;

	for (const struct row *row = first; row < end; row++) {
		model = model ?: row_has_value(row) ? row : NULL;
		disturbed = disturbed ?: row->status == ROW_DISTURBED ? row : NULL;
		compares |= row->verdict != VERDICT_NONE;
	}
	print_title(first, out);
	if (model) {
		scale = strcmp(model->unit, "ns") ? (struct scale){ 1, model->unit } :
						    scale_time(model->time.value);
		table_add(&table, "arm\tmedian\t%s\t95%% interval\t%s", compares ? "change" : "",
			  compares ? "verdict" : "");
	}
	for (const struct row *row = first; row < end; row++) {
		if (row_has_value(row))
			add_figures(&table, row, scale.divisor, compares);
	}
	if (model)
		table_span(&table, 2, "The median of %zu round%s in %s; %s is better.",
			   model->round_count, model->round_count == 1 ? "" : "s", scale.unit,
			   model->higher_is_better ? "higher" : "lower");
	if (disturbed)
		table_span(&table, 2, "DISTURBED: %s", printable(disturbed->reason.text).text);
	table_print(&table, out);
	for (const struct row *row = first; row < end; row++) {
		if (!row_has_value(row))
			print_failure(row, out);
	}
	if (model && verbose)
		print_detail(model, end, scale.divisor, out);
}

static void print_apps(const struct result *result, FILE *out)
{
	const struct row *end = result->rows + result->row_count;

	for (const struct row *first = result->rows, *next; first < end; first = next) {
		for (next = first + 1; next < end && !strcmp(next->id, first->id);)
			next++;
		if (first->app || !strcmp(first->id, "app"))
			print_table(first, next, out);
	}
}

static const struct section app_section = { 50, print_apps };
SECTION(app_section)
