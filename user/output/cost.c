// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "mitigation/mitigation.h"
#include "mitigation/reboot.h"
#include "model/breakdown.h"
#include "model/price.h"
#include "output/cost.h"
#include "output/figure.h"
#include "output/heading.h"
#include "output/table.h"
#include "output/text.h"

/* One is left for the prompt. */
#define SCREEN_LINES 23
#define MAX_ENTRIES 32
#define LABEL_COLUMNS 38

/* One mitigation or one set of options, across the events. */
struct entry {
	const char *name;
	const char *cells[EVENT_COUNT];
	double weight; /* the sum of its shares */
	bool estimated, priced;
	const char *unknown; /* why a mitigation has no price; what options change unpriced */
};

struct entries {
	struct entry items[MAX_ENTRIES];
	size_t count;
};

struct answer {
	const struct account *accounts[EVENT_COUNT];
	struct entries parts, options;
	const char *unknown_states;
	bool disturbed, bounded, estimated;
};

/* What is left out, in this order, until the answer fits the screen. */
struct layout {
	bool no_blank_lines, short_options, no_unpriced_rows;
	size_t rows; /* at most, of the mitigations and of the options */
	size_t warnings;
};

const char *share_text(struct estimate part, double whole)
{
	double value = 100 * part.value / whole;
	double low = 100 * part.low / whole, high = 100 * part.high / whole;
	int digits = fmax(fabs(low), fabs(high)) < 9.95;

	if (!isfinite(value))
		return "?";
	/* A range is a product of two others, and can reach past what is possible. */
	if (value <= 100 && high > 100)
		high = 100;
	if (!(high - low > fmax(0.1 * fabs(value), 0.2)))
		return keepf("%.*f%%", fabs(value) < 9.95, fabs(value) < 0.05 ? 0 : value);
	low = fabs(low) < (digits ? 0.05 : 0.5) ? 0 : low;
	high = fabs(high) < (digits ? 0.05 : 0.5) ? 0 : high;
	return keepf("%.*f%s%.*f%%", digits, low, low < 0 ? " to " : "-", digits, high);
}

static const char *cell(struct estimate ns, const struct account *account, bool lower_bound)
{
	return keepf("%s%s", lower_bound && ns.value >= 0 && ns.high > 0 ? ">= " : "",
		     share_text(ns, account->total.value));
}

/* Adds a name to a list, once. */
static const char *with_name(const char *list, const char *name)
{
	name = keep(printable(name).text);
	if (!list)
		return name;
	if (strlen(list) > 200 || strstr(keepf(" %s,", list), keepf(" %s,", name)))
		return list;
	return keepf("%s, %s", list, name);
}

static struct entry *enter(struct entries *entries, const char *name, struct estimate ns,
			   const struct account *account)
{
	struct entry *entry = entries->items;

	while (entry < entries->items + entries->count && !same(entry->name, name))
		entry++;
	if (!name || entry == entries->items + MAX_ENTRIES)
		return NULL;
	if (!entry->name)
		entries->count++;
	entry->name = name;
	if (isfinite(ns.value / account->total.value)) {
		entry->weight += ns.value / account->total.value;
		entry->priced = true;
	}
	return entry;
}

static void gather_event(const struct result *result, enum event event, struct answer *answer)
{
	const struct account *account = answer->accounts[event];

	answer->disturbed |= account->disturbed;
	answer->bounded |= account->lower_bound;
	list_for_each(name, account->unknown)
		answer->unknown_states = with_name(answer->unknown_states, *name);
	list_for_each(part, account->by_mitigation) {
		struct entry *entry = enter(&answer->parts, part->mitigation, part->ns, account);

		if (!entry)
			continue;
		entry->cells[event] = cell(part->ns, account, part->lower_bound);
		entry->estimated |= part->count_basis == COUNT_REFERENCE && !isnan(part->ns.value);
		if (isnan(part->ns.value))
			entry->unknown = part->reason.text ?: "no figure";
		answer->estimated |= entry->estimated;
		answer->disturbed |= part->disturbed;
	}
	list_for_each(saving, result->savings) {
		struct entry *entry =
			same(saving->event, account->event) ?
				enter(&answer->options, saving->options, saving->ns, account) :
				NULL;

		if (!entry)
			continue;
		entry->cells[event] = cell(saving->ns, account, saving->lower_bound);
		/* What it adds must not stand alone where what it removes has no price. */
		if (saving->unknown.count && saving->ns.value <= 0)
			entry->cells[event] = "?";
		else if (estimate_is_zero(saving->ns))
			entry->cells[event] = NULL;
		if (same(entry->name, ALL_OFF))
			entry->weight = INFINITY;
		list_for_each(name, saving->unknown)
			entry->unknown = with_name(entry->unknown, *name);
	}
}

static int by_weight(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return (b->priced - a->priced)					 ?:
		       (a->weight < b->weight) - (a->weight > b->weight) ?:
									   strcmp(a->name, b->name);
}

static void gather(const struct result *result, struct answer *answer)
{
	*answer = (struct answer){ 0 };
	for (enum event event = 0; event < EVENT_COUNT; event++) {
		answer->accounts[event] = breakdown_find(result, event);
		if (answer->accounts[event])
			gather_event(result, event, answer);
	}
	qsort(answer->parts.items, answer->parts.count, sizeof(struct entry), by_weight);
	qsort(answer->options.items, answer->options.count, sizeof(struct entry), by_weight);
}

static void add_row(struct table *table, const struct answer *answer, const char *label,
		    const char *const cells[EVENT_COUNT])
{
	for (enum event event = 0; event < EVENT_COUNT; event++) {
		if (answer->accounts[event])
			label = keepf("%s\t%s", label, cells[event] ?: "-");
	}
	table_add(table, "%s", label);
}

static void add_totals(struct table *table, const struct answer *answer)
{
	static const char *const names[EVENT_COUNT] = { "system call", "process switch",
							"page fault" };
	const char *times[EVENT_COUNT] = { 0 }, *costs[EVENT_COUNT] = { 0 };

	for (enum event event = 0; event < EVENT_COUNT; event++) {
		const struct account *account = answer->accounts[event];

		if (!account)
			continue;
		times[event] = keepf("%s ns", figure(account->total.value).text);
		/* Nothing priced must not read as nothing spent. */
		costs[event] = account->lower_bound && !(account->cost.value > 0) ?
				       "?" :
				       cell(account->cost, account, account->lower_bound);
	}
	add_row(table, answer, "", names);
	add_row(table, answer, "time", times);
	add_row(table, answer, "spent on mitigations", costs);
}

static void add_parts(struct table *table, const struct answer *answer, const struct layout *layout)
{
	const char *smaller = NULL;

	for (size_t i = 0; i < answer->parts.count; i++) {
		const struct entry *entry = &answer->parts.items[i];
		const struct mitigation *mitigation = mitigation_find(entry->name);

		if (!entry->priced && layout->no_unpriced_rows)
			continue;
		if (i < layout->rows)
			add_row(table, answer,
				keepf("  %s%s",
				      printable(mitigation ? mitigation->title : entry->name).text,
				      entry->estimated ? " *" : ""),
				entry->cells);
		else
			smaller = with_name(smaller, entry->name);
	}
	if (smaller)
		table_span(table, 4, "and less on %s", smaller);
}

/* As many of a list's names as fit, and at least one. */
static const char *first_names(const char *names, int columns)
{
	int end = (int)strlen(names), first = (int)strcspn(names, ",");

	if (end <= columns || end == first)
		return names;
	while (end > first && (names[end] != ',' || end + 3 > columns))
		end--;
	return keepf("%.*s...", end, names);
}

static void add_option(struct table *table, const struct answer *answer,
		       const struct layout *layout, const struct entry *entry)
{
	const char *label = keep(printable(entry->name).text);

	if (entry->unknown && layout->short_options)
		label = keepf("%s (? %s)", label,
			      first_names(entry->unknown, LABEL_COLUMNS - (int)strlen(label) - 4));
	add_row(table, answer, label, entry->cells);
	if (entry->unknown && !layout->short_options)
		table_span(table, 4, "also changes, not fully priced: %s", entry->unknown);
}

static void add_options(struct table *table, const struct answer *answer,
			const struct layout *layout)
{
	const struct entries *options = &answer->options;
	const struct entry *all_off = NULL;
	size_t shown = 0, left_out = 0;

	if (!layout->no_blank_lines)
		table_add(table, "%s", "");
	table_add(table, "Booting with\twould save");
	for (const struct entry *entry = options->items; entry < options->items + options->count;
	     entry++) {
		if (same(entry->name, ALL_OFF))
			all_off = entry;
		else if (shown++ < layout->rows)
			add_option(table, answer, layout, entry);
		else
			left_out++;
	}
	if (all_off)
		add_option(table, answer, layout, all_off);
	if (left_out)
		table_span(table, 2, "and %zu more, which --verbose shows", left_out);
}

/* A reason's first clause, such as "needs the module". */
static const char *gist(const char *reason)
{
	return reason ? keepf("%.*s", (int)strcspn(reason, ":,;"), printable(reason).text) : NULL;
}

static const char *list_unpriced(const struct answer *answer)
{
	const struct entries *parts = &answer->parts;
	const char *list = NULL;

	for (size_t i = 0; i < parts->count; i++) {
		const char *why = gist(parts->items[i].unknown), *names = NULL;
		bool listed = false;

		for (size_t j = 0; j < parts->count; j++) {
			if (!same(gist(parts->items[j].unknown), why))
				continue;
			listed |= j < i;
			names = with_name(names, parts->items[j].name);
		}
		if (names && !listed)
			list = keepf("%s%s%s (%s)", list ?: "", list ? "; " : "", names, why);
	}
	if (answer->unknown_states)
		list = keepf("%s%s%s (may be on)", list ?: "", list ? "; " : "",
			     answer->unknown_states);
	return list;
}

static void print_answer(const struct answer *answer, const struct layout *layout, FILE *out)
{
	struct table table = { .columns = "wrrr", .indent = 2 };
	const char *unpriced = list_unpriced(answer);

	if (!layout->no_blank_lines)
		fputc('\n', out);
	add_totals(&table, answer);
	add_parts(&table, answer, layout);
	if (answer->parts.count && answer->options.count)
		add_options(&table, answer, layout);
	table_print(&table, out);
	if (!layout->no_blank_lines)
		fputc('\n', out);
	if (answer->estimated)
		print_wrapped(
			out, "  *", 4,
			"An estimate, counted on other kernels. For this one: spectoll-lab census");
	if (unpriced)
		print_wrapped(out, "  ?", 4, "Not priced, and in no figure above: %s", unpriced);
	if (answer->disturbed)
		print_wrapped(out, "", 2, "DISTURBED: the machine was busy, so measure again.");
	print_wrapped(out, "", 2, "Direct costs only%s. Each option gives up a protection.",
		      answer->bounded ? "; >= is a lower bound" : "");
}

static void print_screen(const struct result *result, const struct answer *answer,
			 const struct layout *layout, FILE *out)
{
	heading_print_machine(result->label, &result->machine, out);
	print_answer(answer, layout, out);
	for (size_t i = 0; i < result->warnings.count && i < layout->warnings; i++)
		print_wrapped(out, "Warning:", 2, "%s", printable(result->warnings.items[i]).text);
}

static size_t count_lines(const struct result *result, const struct answer *answer,
			  const struct layout *layout)
{
	size_t bytes = 0, lines = 0;
	char *text = NULL;
	FILE *out = open_memstream(&text, &bytes);

	if (!out)
		return 0;
	print_screen(result, answer, layout, out);
	fclose(out);
	for (size_t i = 0; i < bytes; i++)
		lines += text[i] == '\n';
	free(text);
	return lines;
}

static struct layout fit(const struct result *result, const struct answer *answer)
{
	struct layout layout = { .rows = MAX_ENTRIES, .warnings = result->warnings.count };

	while (!verbose && count_lines(result, answer, &layout) > SCREEN_LINES) {
		if (!layout.no_blank_lines)
			layout.no_blank_lines = true;
		else if (!layout.short_options)
			layout.short_options = true;
		else if (!layout.no_unpriced_rows)
			layout.no_unpriced_rows = true;
		else if (layout.warnings > 1)
			layout.warnings = 1; /* all went to standard error */
		else if (layout.rows > 1)
			layout.rows--;
		else
			break;
	}
	return layout;
}

bool cost_is_known(const struct result *result)
{
	for (enum event event = 0; event < EVENT_COUNT; event++) {
		const struct account *account = breakdown_find(result, event);

		if (account && !isnan(account->cost.value))
			return !result_is_emulated(result) && !account->emulated;
	}
	return false;
}

void cost_print_screen(const struct result *result, FILE *out)
{
	struct answer answer;
	struct layout layout;

	gather(result, &answer);
	layout = fit(result, &answer);
	print_screen(result, &answer, &layout, out);
}

static void print_cost(const struct result *result, FILE *out)
{
	const struct layout whole = { .rows = MAX_ENTRIES };
	struct answer answer;

	/* A profile has an answer of its own. */
	if (!cost_is_known(result) || (result->profile && !verbose))
		return;
	gather(result, &answer);
	print_answer(&answer, &whole, out);
}

static const struct section cost_section = { .order = 15, .print = print_cost };
SECTION(cost_section)
