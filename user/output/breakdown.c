// SPDX-License-Identifier: GPL-2.0-only
/* The breakdown's section of the text format. It reads a saved file, so it trusts no key. */
#include <math.h>
#include <string.h>

#include "machine/record.h"
#include "model/mitigation.h"
#include "output/figure.h"
#include "output/text.h"
#include "output/table.h"

#define BASIS_COLUMN 65

struct cell {
	char text[64];
};

static double number(const json_t *object, const char *key)
{
	return json_figure_value(json_object_get(object, key));
}

static struct printable words(const json_t *object, const char *key)
{
	return printable(record_text(object, key) ?: "");
}

static struct cell ns_cell(const char *prefix, double value)
{
	struct cell cell = { "?" };

	if (!isnan(value))
		snprintf(cell.text, sizeof(cell.text), "%s%s ns", prefix, figure(value).text);
	return cell;
}

static struct cell share_cell(const json_t *entry, double value)
{
	double share = value / number(entry, "total");
	struct cell cell = { "" };

	if (isfinite(share) && !record_is_true(entry, "emulated"))
		snprintf(cell.text, sizeof(cell.text), fabs(share) < 0.0995 ? "%.1f%%" : "%.0f%%",
			 100 * share);
	return cell;
}

static void print_cells(FILE *out, const char *name, const char *what, const char *cost,
			const char *share, const char *note)
{
	char label[BASIS_COLUMN + 128];

	snprintf(label, sizeof(label), "  %-16.32s %-20.32s %16.32s %6.16s  ", name, what, cost,
		 share);
	print_wrapped(out, label, BASIS_COLUMN, "%s", note);
}

static double cost_of(const json_t *line)
{
	return json_object_get(line, "each") ? number(line, "each") : number(line, "value");
}

static void print_priced(FILE *out, const json_t *entry, const json_t *line)
{
	bool resolved = !json_is_false(json_object_get(line, "resolved"));
	const char *prefix = record_is_true(line, "lower_bound") ? ">= " : "";
	bool marginal = record_is(line, "basis", "module") && record_is(line, "method", "marginal");
	char note[128];

	snprintf(note, sizeof(note), "%.32s%s%s%s",
		 record_is(line, "basis", "ring3") ? "ring 3" : words(line, "basis").text,
		 marginal ? ", marginal" : "",
		 record_is_true(line, "disturbed") ? ", disturbed" : "",
		 record_is_true(line, "rescaled") ? ", via cycles" : "");
	print_cells(out, words(line, "mitigation").text, words(line, "what").text,
		    resolved ? ns_cell(prefix, cost_of(line)).text : "below resolution",
		    resolved ? share_cell(entry, number(line, "value")).text : "", note);
}

/* A long reason is given once, below the tables. */
static size_t note_number(json_t *notes, json_t *reason)
{
	json_t *note;
	size_t index;

	json_array_foreach(notes, index, note) {
		if (json_equal(note, reason))
			return index + 1;
	}
	json_array_append(notes, reason);
	return index + 1;
}

static void print_line(FILE *out, const json_t *entry, const json_t *line, json_t *notes)
{
	struct printable reason = words(line, "reason");
	/* "needs the module" or "cannot toggle" stays in the table; the detail becomes a note. */
	char *cut = reason.text + strcspn(reason.text, ":,");

	if (!isnan(cost_of(line))) {
		print_priced(out, entry, line);
		return;
	}
	if (*cut && strlen(reason.text) > 36)
		snprintf(cut, reason.text + sizeof(reason.text) - cut, " [%zu]",
			 note_number(notes, json_object_get(line, "reason")));
	print_cells(out, words(line, "mitigation").text, words(line, "what").text,
		    number(line, "count") == 0 ? "-" : "?", "", reason.text);
}

static void append_name(char *list, size_t bytes, const char *name)
{
	size_t used = strlen(list);

	snprintf(list + used, bytes - used, "%s%.32s", used ? ", " : "", name);
}

static void print_rest(FILE *out, const json_t *entry)
{
	char names[512] = "", note[600];
	double rest = number(entry, "rest");
	json_t *line;
	size_t index;

	json_array_foreach(json_object_get(entry, "lines"), index, line) {
		if (record_is_true(line, "active") && isnan(number(line, "value")) &&
		    number(line, "count") != 0)
			append_name(names, sizeof(names), words(line, "mitigation").text);
	}
	snprintf(note, sizeof(note), "%s%s", names,
		 names[0] ? " and the work itself" : "the work itself");
	print_cells(out, "rest", "", ns_cell("", rest).text, share_cell(entry, rest).text,
		    rest < 0 ? "the lines exceed the total" : note);
}

static void print_halves(FILE *out, const json_t *halves)
{
	if (!isnan(number(halves, "entry")) || !isnan(number(halves, "exit")))
		fprintf(out, "  Halves of the module's ioctl:    entry %s, exit %s\n",
			ns_cell("", number(halves, "entry")).text,
			ns_cell("", number(halves, "exit")).text);
	if (!isnan(number(halves, "entry_traced")) || !isnan(number(halves, "exit_traced")))
		fprintf(out, "  Halves of a traced getppid:      entry %s, exit %s\n",
			ns_cell("", number(halves, "entry_traced")).text,
			ns_cell("", number(halves, "exit_traced")).text);
	fprintf(out, "  They are no part of the total, and include: stamp %s, ioctl dispatch %s\n",
		ns_cell("", number(halves, "stamp")).text,
		ns_cell("", number(halves, "dispatch")).text);
}

static void print_title(FILE *out, const json_t *entry)
{
	struct printable title = words(entry, "event");

	for (enum event event = 0; event < EVENT_COUNT; event++) {
		if (record_is(entry, "event", events[event].name))
			title = printable(events[event].title);
	}
	fprintf(out, "\n%s", title.text);
	if (!record_is(entry, "arm", "default"))
		fprintf(out, " in arm %s", words(entry, "arm").text);
	fprintf(out, ": %s", ns_cell("", number(entry, "total")).text);
	if (!isnan(number(entry, "low")))
		fprintf(out, " [%s, %s]", figure(number(entry, "low")).text,
			figure(number(entry, "high")).text);
	if (record_is_true(entry, "emulated"))
		fputs(" (emulated: these times mean nothing)", out);
	else if (record_is_true(entry, "disturbed"))
		fputs(" (disturbed)", out);
	fputc('\n', out);
}

static void print_would_add(FILE *out, const json_t *entry, json_t *notes)
{
	bool any = false;
	json_t *line;
	size_t index;

	json_array_foreach(json_object_get(entry, "lines"), index, line) {
		/* An arm that was asked for owes an answer, even without a figure. */
		bool asked = !strncmp(words(line, "reason").text, "arm ", strlen("arm "));

		if (record_is_true(line, "active") || (isnan(cost_of(line)) && !asked))
			continue;
		if (!any)
			fputs("  Off here, and would add:\n", out);
		any = true;
		print_line(out, entry, line, notes);
	}
}

static void print_entry(FILE *out, const json_t *entry, json_t *notes)
{
	char unknown[512] = "";
	json_t *item;
	size_t index;

	print_title(out, entry);
	print_cells(out, "mitigation", "runs",
		    record_is_true(entry, "emulated") ? "emulated" : "cost", "share", "basis");
	json_array_foreach(json_object_get(entry, "lines"), index, item) {
		if (record_is_true(item, "active"))
			print_line(out, entry, item, notes);
	}
	print_rest(out, entry);
	if (record_is(entry, "arm", "default"))
		print_would_add(out, entry, notes);
	json_array_foreach(json_object_get(entry, "unknown"), index, item)
		append_name(unknown, sizeof(unknown), printable(json_string_value(item)).text);
	if (unknown[0])
		print_wrapped(out, "", 2, "Not known to be on or off (see 'spectoll status'): %s",
			      unknown);
	if (json_object_get(entry, "halves"))
		print_halves(out, json_object_get(entry, "halves"));
}

static void print_omissions(FILE *out, const json_t *breakdown)
{
	json_t *omitted = json_object(), *entry, *line, *what;
	char list[1024] = "";
	const char *name;
	size_t i, j;

	json_array_foreach(breakdown, i, entry) {
		json_array_foreach(json_object_get(entry, "lines"), j, line) {
			if (record_text(line, "omits"))
				json_object_set(omitted, words(line, "mitigation").text,
						json_object_get(line, "omits"));
		}
	}
	json_object_foreach(omitted, name, what) {
		size_t used = strlen(list);

		snprintf(list + used, sizeof(list) - used, "%s%.64s (%.32s)",
			 used ? ", " : " They omit ", printable(json_string_value(what)).text,
			 name);
	}
	fputc('\n', out);
	print_wrapped(out, "", 0,
		      "The lines are direct costs, not what a reboot without the mitigation would "
		      "save.%s%s",
		      list, list[0] ? "." : "");
	json_decref(omitted);
}

static void print_breakdown(const struct result *result, FILE *out)
{
	json_t *notes, *item;
	size_t index;

	if (!json_array_size(result->breakdown))
		return;
	notes = json_array();
	json_array_foreach(result->breakdown, index, item) {
		/* The default arm's table shows the toggles, and no other line differs. */
		if (!arm_is_toggle(record_text(item, "arm") ?: ""))
			print_entry(out, item, notes);
	}
	print_omissions(out, result->breakdown);
	json_array_foreach(notes, index, item) {
		char label[32];

		snprintf(label, sizeof(label), "  [%zu] ", index + 1);
		print_wrapped(out, label, strlen(label), "%s",
			      printable(json_string_value(item)).text);
	}
	json_decref(notes);
}

static const struct section breakdown_section = { .order = 60, .print = print_breakdown };
SECTION(breakdown_section)
