// SPDX-License-Identifier: GPL-2.0-only
/* The text format's tables of `spectoll app`: one for each command, a line for each arm. */
#include <math.h>
#include <string.h>

#include "app/app.h"
#include "machine/record.h"
#include "output/figure.h"
#include "output/text.h"

struct cell {
	char text[2 * sizeof(struct figure) + 8];
};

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

static const json_t *app_of(const struct row *row)
{
	return json_object_get(row_json(row), "app");
}

static bool is_app(const struct row *row)
{
	return app_of(row) || !strcmp(row->id, "app");
}

static struct cell interval(struct figure low, struct figure high, bool exists)
{
	struct cell cell = { "" };

	if (exists)
		snprintf(cell.text, sizeof(cell.text), "[%s, %s]", low.text, high.text);
	return cell;
}

/* A user's own metric can be far below the two decimals that suit nanoseconds. */
static struct figure any_figure(double value)
{
	struct figure out = figure(value);

	if (value && fabs(value) < 1)
		snprintf(out.text, sizeof(out.text), "%#.3g", value);
	return out;
}

static struct cell cpu_time(const struct row *row, const char *key, double ns_each)
{
	double ns = json_figure_value(json_object_get(app_of(row), key)) * ns_each;
	struct scale scale = scale_time(ns);
	struct cell cell = { "-" };

	if (!isnan(ns))
		snprintf(cell.text, sizeof(cell.text), "%s %s", figure(ns / scale.divisor).text,
			 scale.unit);
	return cell;
}

static bool counts_operations(const struct row *row)
{
	return json_is_number(json_object_get(app_of(row), "client_cpu_ns_per_op"));
}

static void print_figures(const struct row *row, const struct row *model, struct scale scale,
			  FILE *out)
{
	const struct estimate *value = &row->time, *change = &row->versus_default.change;
	bool per_op = counts_operations(model);

	fprintf(out, " %9s  %-18s %9s %9s", any_figure(value->value / scale.divisor).text,
		interval(any_figure(value->low / scale.divisor),
			 any_figure(value->high / scale.divisor), !isnan(value->low))
			.text,
		cpu_time(row, per_op ? "client_cpu_ns_per_op" : "client_cpu_seconds",
			 per_op ? 1 : 1e9)
			.text,
		cpu_time(row, per_op ? "server_cpu_ns_per_op" : "server_cpu_seconds",
			 per_op ? 1 : 1e9)
			.text);
	if (record_text(row_json(row), "verdict"))
		fprintf(out, " %8s  %-18s %s", figure_change(change->value).text,
			interval(figure_change(change->low), figure_change(change->high),
				 !isnan(change->low))
				.text,
			printable(record_text(row_json(row), "verdict")).text);
	fputc('\n', out);
}

static void print_failure(const struct row *row, FILE *out)
{
	const char *tail = record_text(app_of(row), "output_tail") ?: "";
	struct printable reason = printable(row->reason.text);
	char *mark = strstr(reason.text, APP_TAIL_MARK);
	double finished = json_figure_value(json_object_get(app_of(row), "rounds_finished"));

	if (mark && *tail)
		*mark = '\0';
	fprintf(out, " %s", row_status_name(row->status));
	if (finished > 0)
		fprintf(out, " after round %.0f", finished);
	fprintf(out, ": %s\n", reason.text);
	while (*tail) {
		int length = strcspn(tail, "\n");
		char line[sizeof(reason.text)];

		snprintf(line, sizeof(line), "%.*s", length, tail);
		fprintf(out, "      | %s\n", printable(line).text);
		tail += length + !!tail[length];
	}
}

static void print_title(const struct row *row, FILE *out)
{
	json_t *word;
	size_t index;

	fprintf(out, "\n%s", printable(row->id).text);
	json_array_foreach(json_object_get(app_of(row), "command"), index, word) {
		struct printable text = printable(json_string_value(word));

		fprintf(out, !*text.text || strchr(text.text, ' ') ? "%s '%s'" : "%s %s",
			index ? "" : ":", text.text);
	}
	fputc('\n', out);
}

static void print_table(const struct row *first, const struct row *end, FILE *out)
{
	const struct row *model = NULL,
			 *disturbed = NULL; /* the first with a value, and in doubt */
	struct scale scale = { 1, "" };
	bool compares = false;
	int width = strlen("default");

	for (const struct row *row = first; row < end; row++) {
		model = model ?: row_has_value(row) ? row : NULL;
		disturbed = disturbed ?: row->status == ROW_DISTURBED ? row : NULL;
		compares |= !!record_text(row_json(row), "verdict");
		width = fmax(width, strlen(row->arm));
	}
	print_title(first, out);
	if (model) {
		scale = strcmp(model->unit, "ns") ? (struct scale){ 1, model->unit } :
						    scale_time(model->time.value);
		fprintf(out,
			"  The median of %zu round%s in %s; %s is better. CPU time is for each "
			"%s.\n",
			model->round_count, model->round_count == 1 ? "" : "s",
			printable(scale.unit).text, model->higher_is_better ? "higher" : "lower",
			counts_operations(model) ? printable(model->per).text : "round");
		fprintf(out, "  %-*s %9s  %-18s %9s %9s%s\n", width, "arm", "median",
			"95% interval", "client", "server",
			compares ? "   change  95% interval       verdict" : "");
	}
	for (const struct row *row = first; row < end; row++) {
		fprintf(out, "  %-*s", width, printable(row->arm).text);
		if (model && row_has_value(row))
			print_figures(row, model, scale, out);
		else
			print_failure(row, out);
	}
	if (disturbed)
		fprintf(out, "  DISTURBED: %s\n", printable(disturbed->reason.text).text);
}

static void print_apps(const struct result *result, FILE *out)
{
	const struct row *end = result->rows + result->row_count;

	for (const struct row *first = result->rows, *next; first < end; first = next) {
		for (next = first + 1; next < end && !strcmp(next->id, first->id);)
			next++;
		if (is_app(first))
			print_table(first, next, out);
	}
}

static const struct section app_section = { 50, print_apps };
SECTION(app_section)
