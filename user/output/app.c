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

static const char *cpu_times(const struct app_record *app, bool per_op)
{
	if (!app)
		return "-\t-";
	return keepf("%s\t%s",
		     cpu_time(per_op ? app->client_cpu_ns_per_op : app->client_cpu_seconds * 1e9),
		     cpu_time(per_op ? app->server_cpu_ns_per_op : app->server_cpu_seconds * 1e9));
}

static const char *comparison(const struct row *row)
{
	const struct estimate *change = &row->versus_default.change;

	if (!row->verdict)
		return "";
	return keepf("%s\t%s\t%s", figure_change(change->value).text,
		     interval(figure_change(change->low), figure_change(change->high),
			      !isnan(change->low)),
		     verdict_names[row->verdict]);
}

static void add_figures(struct table *table, const struct row *row, double divisor, bool per_op)
{
	const struct estimate *value = &row->time;

	table_add(table, "%s\t%s\t%s\t%s\t%s", row->arm, any_figure(value->value / divisor).text,
		  interval(any_figure(value->low / divisor), any_figure(value->high / divisor),
			   !isnan(value->low)),
		  cpu_times(row->app, per_op), comparison(row));
}

static void add_failure(struct table *table, const struct row *row)
{
	const char *tail = row->app ? row->app->output_tail ?: "" : "";
	double finished = row->app ? row->app->rounds_finished : 0;
	struct printable reason = printable(row->reason.text);
	char *mark = strstr(reason.text, APP_TAIL_MARK);

	if (mark && *tail)
		*mark = '\0';
	table_span(table, 2, "%s %s%s: %s", row->arm, row_status_name(row->status),
		   finished > 0 ? keepf(" after round %.0f", finished) : "", reason.text);
	while (*tail) {
		int length = strcspn(tail, "\n");

		table_span(table, 6, "| %s", printable(keepf("%.*s", length, tail)).text);
		tail += length + !!tail[length];
	}
}

static void print_title(const struct row *row, FILE *out)
{
	fprintf(out, "\n%s", row->id);
	for (size_t i = 0; row->app && i < row->app->command.count; i++) {
		struct printable text = printable(row->app->command.items[i]);

		fprintf(out, !*text.text || strchr(text.text, ' ') ? "%s '%s'" : "%s %s",
			i ? "" : ":", text.text);
	}
	fputc('\n', out);
}

static void print_table(const struct row *first, const struct row *end, FILE *out)
{
	struct table table = { .columns = "lrlrrrll", .indent = 2 };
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
		table_span(
			&table, 2,
			"The median of %zu round%s in %s; %s is better. CPU time is for each %s.",
			model->round_count, model->round_count == 1 ? "" : "s", scale.unit,
			model->higher_is_better ? "higher" : "lower",
			counts_operations(model) ? model->per : "round");
		table_add(&table, "arm\tmedian\t95%% interval\tclient\tserver\t%s",
			  compares ? "change\t95% interval\tverdict" : "");
	}
	for (const struct row *row = first; row < end; row++) {
		if (model && row_has_value(row))
			add_figures(&table, row, scale.divisor, counts_operations(model));
		else
			add_failure(&table, row);
	}
	if (disturbed)
		table_span(&table, 2, "DISTURBED: %s", printable(disturbed->reason.text).text);
	table_print(&table, out);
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
