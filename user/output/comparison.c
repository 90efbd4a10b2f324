// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "machine/record.h"
#include "mitigation/words.h"
#include "output/comparison.h"
#include "output/export.h"

#define COLUMNS 100
/* Two values longer than this go on lines of their own. */
#define SHORT_VALUES 60
/* Lists of words longer than this, such as the CPU's flags, show only the words that differ. */
#define LONG_LIST 120
#define MAX_LIST_BYTES 16384

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static double figure_at(const json_t *object, const char *key)
{
	return json_figure_value(json_object_get(object, key));
}

static void print_side(const json_t *side, const char *name, FILE *out)
{
	double runs = figure_at(side, "runs"), boots = figure_at(side, "boots");

	fprintf(out, "%-18s %s", name, printable(text_at(side, "path")).text);
	if (*text_at(side, "label"))
		fprintf(out, " \"%s\"", printable(text_at(side, "label")).text);
	fprintf(out, ": %.0f run%s in %.0f boot%s\n", runs, runs == 1 ? "" : "s", boots,
		boots == 1 ? "" : "s");
}

static struct printable value_text(const json_t *value)
{
	struct printable text;
	char *dump;

	if (json_is_string(value) || json_is_null(value))
		return printable(json_string_value(value) ?: "(absent)");
	if (json_is_boolean(value))
		return printable(json_is_true(value) ? "on" : "off");
	dump = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(4));
	text = printable(dump);
	free(dump);
	return text;
}

static size_t print_words_not_in(const char *list, const char *others, char sign, FILE *out)
{
	size_t printed = 0;

	for (const char *at = list; *at; at += strspn(at, " ")) {
		size_t length = strcspn(at, " ");
		char word[MAX_LIST_BYTES];

		snprintf(word, sizeof(word), "%.*s", (int)length, at);
		if (length && !has_word(others, word))
			printed += fprintf(out, " %c%s", sign, printable(word).text) > 0;
		at += length;
	}
	return printed;
}

static bool is_long_list(const json_t *difference)
{
	const char *name = text_at(difference, "name");
	size_t before = strlen(text_at(difference, "before"));
	size_t after = strlen(text_at(difference, "after"));

	return (!strcmp(name, "flags") || !strcmp(name, "bugs") || !strcmp(name, "cmdline")) &&
	       before && after && before + after > LONG_LIST && before + after < MAX_LIST_BYTES;
}

static void print_difference(const json_t *difference, FILE *out)
{
	struct printable before = value_text(json_object_get(difference, "before"));
	struct printable after = value_text(json_object_get(difference, "after"));

	fprintf(out, "  %-10s  %s:", text_at(difference, "kind"),
		printable(text_at(difference, "name")).text);
	if (is_long_list(difference)) {
		const char *old = text_at(difference, "before"),
			   *new = text_at(difference, "after");
		size_t words = print_words_not_in(old, new, '-', out);

		words += print_words_not_in(new, old, '+', out);
		fputs(words ? "\n" : " the same words in another order\n", out);
	} else if (strlen(before.text) + strlen(after.text) > SHORT_VALUES) {
		fprintf(out, "\n%17s %s\n%17s %s\n", "", before.text, "->", after.text);
	} else {
		fprintf(out, " %s -> %s\n", before.text, after.text);
	}
}

static void print_differences(const json_t *differences, FILE *out)
{
	const json_t *difference;
	size_t i;

	fputs(json_array_size(differences) ?
		      "\nWhat differs between the machines\n" :
		      "\nNothing that was recorded differs between the machines.\n",
	      out);
	json_array_foreach(differences, i, difference)
		print_difference(difference, out);
}

static struct printable name_of(const json_t *entry, const char *key)
{
	const char *arm = text_at(entry, "arm");
	char name[3 * ID_BYTES];

	snprintf(name, sizeof(name), strcmp(arm, "default") != 0 ? "%s (%s)" : "%s",
		 text_at(entry, key), arm);
	return printable(name);
}

static struct figure figure_or_dash(const json_t *object, const char *key)
{
	return isnan(figure_at(object, key)) ? (struct figure){ "-" } :
					       figure(figure_at(object, key));
}

/* "+3.1% [+1.7%, +4.5%]", or the difference itself where there is no ratio. */
static struct printable change_text(const json_t *entry)
{
	double difference = figure_at(entry, "difference");
	struct printable change = { "" };

	if (!isnan(figure_at(entry, "change")))
		snprintf(change.text, sizeof(change.text), "%7s [%s, %s]",
			 figure_change(figure_at(entry, "change")).text,
			 figure_change(figure_at(entry, "low")).text,
			 figure_change(figure_at(entry, "high")).text);
	else if (!isnan(difference))
		snprintf(change.text, sizeof(change.text), "%*s%s [%s, %s]",
			 (int)fmax(0, 7.0 - (double)strlen(figure(difference).text)),
			 difference > 0 ? "+" : "", figure(difference).text,
			 figure(figure_at(entry, "difference_low")).text,
			 figure(figure_at(entry, "difference_high")).text);
	return change;
}

static bool is_unavailable(const json_t *counter)
{
	return isnan(figure_at(counter, "before")) && isnan(figure_at(counter, "after"));
}

static void print_counters(json_t *counters, FILE *out)
{
	size_t unavailable = 0;
	const char *name;
	json_t *counter;

	json_object_foreach(counters, name, counter) {
		double before = figure_at(counter, "before"), after = figure_at(counter, "after");

		if (is_unavailable(counter))
			continue;
		fprintf(out, "      %s: %s -> %s", printable(name).text,
			isnan(before) ? "unavailable" : figure(before).text,
			isnan(after) ? "unavailable" : figure(after).text);
		if (!isnan(figure_at(counter, "change")))
			fprintf(out, " (%s)", figure_change(figure_at(counter, "change")).text);
		fputc('\n', out);
	}
	json_object_foreach(counters, name, counter) {
		if (is_unavailable(counter))
			fprintf(out, "%s%s",
				unavailable++ ? ", " : "      unavailable: ", printable(name).text);
	}
	if (unavailable)
		fputc('\n', out);
}

static void print_row(const json_t *row, int name_width, FILE *out)
{
	const char *reason = text_at(row, "reason");

	fprintf(out, "  %-*s %9s %9s %-6s %-26s %s%s%s%s\n", name_width, name_of(row, "id").text,
		figure_or_dash(row, "before").text, figure_or_dash(row, "after").text,
		printable(text_at(row, "unit")).text, change_text(row).text,
		text_at(row, "verdict"), *reason ? ": " : "", printable(reason).text,
		strcmp(text_at(row, "better"), "higher") != 0 ? "" : " (higher is better)");
	print_counters(json_object_get(row, "counters"), out);
}

static void print_tally(const json_t *rows, FILE *out)
{
	static const char *const verdicts[] = { "slower", "faster", "same", "inconclusive" };

	for (size_t v = 0; v < ARRAY_SIZE(verdicts); v++) {
		size_t count = 0, i;
		const json_t *row;

		json_array_foreach(rows, i, row)
			count += !strcmp(text_at(row, "verdict"), verdicts[v]);
		fprintf(out, "%s%zu %s", v ? ", " : "\nIn all: ", count, verdicts[v]);
	}
	fputc('\n', out);
}

static void print_rows(const json_t *report, FILE *out)
{
	const json_t *rows = json_object_get(report, "comparisons"), *row;
	size_t width = strlen("benchmark"), i;

	if (!json_array_size(rows)) {
		fputs("\nNeither side measured any of these benchmarks.\n", out);
		return;
	}
	json_array_foreach(rows, i, row)
		width = (size_t)fmax(width, fmin(40, strlen(name_of(row, "id").text)));
	fprintf(out, "\nAFTER against BEFORE; + is more, and the threshold is %g%%",
		100 * figure_at(report, "threshold"));
	if (figure_at(report, "table_size") > 1)
		fprintf(out, "; the %.0f intervals hold jointly", figure_at(report, "table_size"));
	fprintf(out, "\n  %-*s %9s %9s %-6s %-26s verdict\n", (int)width, "benchmark", "before",
		"after", "unit", " change [95% interval]");
	json_array_foreach(rows, i, row)
		print_row(row, (int)width, out);
	print_tally(rows, out);
}

/* A part that stood still is left to the JSON. */
static bool is_news(const json_t *part)
{
	const char *verdict = text_at(part, "verdict"), *reason = text_at(part, "reason");

	return !strcmp(verdict, "slower") || !strcmp(verdict, "faster") || strstr(reason, "priced");
}

static void print_breakdown(const json_t *parts, FILE *out)
{
	size_t printed = 0, judged = 0, i;
	const json_t *part;

	json_array_foreach(parts, i, part) {
		judged += !*text_at(part, "reason");
		if (!is_news(part))
			continue;
		if (!printed++)
			fprintf(out,
				"\nWhat moved in the breakdown, in ns\n  %-22s %-14s %9s %9s  %s\n",
				"event", "part", "before", "after", " change [95% interval]");
		fprintf(out, "  %-22s %-14s %9s %9s  ", name_of(part, "event").text,
			printable(text_at(part, "part")).text, figure_or_dash(part, "before").text,
			figure_or_dash(part, "after").text);
		fprintf(out, "%s\n",
			*text_at(part, "reason") ? text_at(part, "reason") :
						   change_text(part).text);
	}
	if (judged && !printed)
		fputs("\nNo part of the breakdown moved by enough to be seen.\n", out);
}

static void print_note(const char *note, FILE *out)
{
	int column = fprintf(out, "-");

	for (const char *word = note; *word; word += strspn(word, " ")) {
		int length = (int)strcspn(word, " ");

		if (column + 1 + length > COLUMNS)
			column = fprintf(out, "\n ") - 1;
		column += fprintf(out, " %.*s", length, word);
		word += length;
	}
	fputc('\n', out);
}

void comparison_print(const json_t *report, FILE *out)
{
	const json_t *note;
	size_t i;

	print_side(json_object_get(report, "before"), "BEFORE (baseline)", out);
	print_side(json_object_get(report, "after"), "AFTER", out);
	if (json_is_true(json_object_get(report, "emulated")))
		fputs("Measured on an " EMULATED_NOTICE ".\n", out);
	print_differences(json_object_get(report, "differences"), out);
	print_rows(report, out);
	print_breakdown(json_object_get(report, "breakdown"), out);
	json_array_foreach(json_object_get(report, "notes"), i, note) {
		fputs(i ? "" : "\n", out);
		print_note(printable(json_string_value(note)).text, out);
	}
}
