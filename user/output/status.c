// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "machine/record.h"
#include "machine/state.h"
#include "machine/wording.h"
#include "output/figure.h"
#include "output/status.h"
#include "output/table.h"

#define NAME_COLUMN 20
#define FILE_COLUMN 29

struct word_list {
	char text[1024];
};

static void add_word(struct word_list *list, const char *word)
{
	size_t used = strlen(list->text);

	snprintf(list->text + used, sizeof(list->text) - used, "%s%.64s", used ? ", " : "", word);
}

static struct word_list list_of(const json_t *array)
{
	struct word_list list = { "" };
	json_t *item;
	size_t index;

	json_array_foreach(array, index, item)
		add_word(&list, json_string_value(item));
	return list;
}

static void print_item(FILE *out, const char *name, int column, const char *lead, const char *text)
{
	char label[80];

	snprintf(label, sizeof(label), "  %.64s ", name);
	print_wrapped(out, label, column, "%s%s", lead, text);
}

static void print_identity(const json_t *machine, FILE *out)
{
	fputs(printable(record_text(machine, "cpu") ?: "Unknown CPU").text, out);
	if (record_text(machine, "microcode"))
		fprintf(out, ", microcode %s", printable(record_text(machine, "microcode")).text);
	if (record_text(machine, "kernel"))
		fprintf(out, ", Linux %s", printable(record_text(machine, "kernel")).text);
	fputc('\n', out);
	if (record_is_true(machine, "emulated"))
		fputs("This machine is emulated: times measured on it mean nothing.\n", out);
	if (state_is_foreign(machine))
		fputs("This is not an x86 machine, so most of the table does not apply.\n", out);
	if (record_is_true(json_object_get(machine, "mitigations"), "fred"))
		fputs("This boot enters the kernel by FRED, which bypasses the usual entry "
		      "steps.\n",
		      out);
}

static void print_files(const json_t *machine, FILE *out)
{
	json_t *files = json_object_get(machine, "vulnerabilities"), *value;
	struct word_list unaffected = { "" };
	const char *file;

	fputs("\nThe kernel says\n", out);
	if (!json_object_size(files))
		fputs("  nothing: /sys/devices/system/cpu/vulnerabilities is missing or "
		      "unreadable\n",
		      out);
	json_object_foreach(files, file, value) {
		const char *text = json_string_value(value);
		struct printable name = printable(file);

		if (!text)
			print_item(out, name.text, FILE_COLUMN,
				   "unknown: ", "the file could not be read");
		else if (!wording_read(file, text, NULL))
			fprintf(out, "  %-*s unknown wording: %s\n", FILE_COLUMN - 3, name.text,
				printable(text).text);
		else if (wording_same(text, "Not affected"))
			add_word(&unaffected, name.text);
		else
			fprintf(out, "  %-*s %s\n", FILE_COLUMN - 3, name.text,
				printable(text).text);
	}
	if (unaffected.text[0])
		print_item(out, "not affected", FILE_COLUMN, "", unaffected.text);
}

static void print_detail(FILE *out, const char *label, const char *text)
{
	char lead[64];

	snprintf(lead, sizeof(lead), "%*s%s", NAME_COLUMN, "", label);
	if (text && *text)
		print_wrapped(out, lead, NAME_COLUMN + 12, "%s", text);
}

static void print_mitigation(const json_t *entry, FILE *out)
{
	char lead[128];

	snprintf(lead, sizeof(lead), "%s: ", record_text(entry, "title"));
	print_item(out, record_text(entry, "name"), NAME_COLUMN, lead, record_text(entry, "runs"));
	if (record_is(entry, "state", "opt-in")) {
		snprintf(lead, sizeof(lead), "spectoll run --arm %s", record_text(entry, "arm"));
		print_detail(out, "A/B", lead);
	}
	print_detail(out, "off with", record_text(entry, "boot_option_off"));
	print_detail(out, "note", record_text(entry, "couplings"));
	print_detail(out, "priced by", list_of(json_object_get(entry, "priced_by")).text);
	print_detail(out, "not priced", record_text(entry, "not_priced"));
}

static void print_group(const json_t *inventory, const char *state, const char *heading,
			bool in_full, FILE *out)
{
	struct word_list names = { "" };
	json_t *entry;
	size_t index;

	json_array_foreach(inventory, index, entry) {
		if (!record_is(entry, "state", state))
			continue;
		if (!names.text[0])
			fprintf(out, "\n%s\n", heading);
		add_word(&names, record_text(entry, "name"));
		if (in_full)
			print_mitigation(entry, out);
	}
	if (!in_full && names.text[0])
		print_wrapped(out, "", 2, "%s", names.text);
}

static void print_unavailable(const json_t *groups, const char *label, FILE *out)
{
	json_t *group;
	size_t index;

	json_array_foreach(groups, index, group) {
		const json_t *ids = json_object_get(group, "ids");
		const char *first = json_string_value(json_array_get(ids, 0));
		char lead[160];

		if (json_array_size(ids) > 1)
			snprintf(lead, sizeof(lead), "%s and %zu more: ", first,
				 json_array_size(ids) - 1);
		else
			snprintf(lead, sizeof(lead), "%s: ", first);
		print_item(out, label, NAME_COLUMN, lead, record_text(group, "reason"));
	}
}

static void print_measurable(const json_t *measurable, FILE *out)
{
	fprintf(out, "\nMeasurable here: %lld of %lld benchmarks ('spectoll list' names them)\n",
		json_integer_value(json_object_get(measurable, "available")),
		json_integer_value(json_object_get(measurable, "benchmarks")));
	print_unavailable(json_object_get(measurable, "unavailable"), "cannot run", out);
	print_item(out, "arms", NAME_COLUMN, "", list_of(json_object_get(measurable, "arms")).text);
	print_unavailable(json_object_get(measurable, "unavailable_arms"), "no arm", out);
}

static void print_noise(const json_t *noise, FILE *out)
{
	json_t *entry;
	size_t index;

	fputs(json_array_size(noise) ? "\nWill add noise\n" : "\nNo source of noise was found.\n",
	      out);
	json_array_foreach(noise, index, entry)
		print_item(out, record_text(entry, "name"), NAME_COLUMN, "",
			   printable(record_text(entry, "text")).text);
}

static void print_idle_sibling(const json_t *verdict, FILE *out)
{
	if (!record_text(verdict, "fix"))
		return;
	fputs(record_is_true(verdict, "exposed") ?
		      "\nWarning: an idle sibling holds IBRS, which slows user code on its core\n" :
		      "\nUnknown: whether an idle sibling holds IBRS, which slows user code on its "
		      "core\n",
	      out);
	print_item(out, "why", NAME_COLUMN, "", printable(record_text(verdict, "reason")).text);
	print_item(out, "fix", NAME_COLUMN, "", record_text(verdict, "fix"));
	print_item(out, "confirm with", NAME_COLUMN, "",
		   "spectoll run 'sibling.*' --allow-system-changes");
}

void status_print(const json_t *status, bool all, FILE *out)
{
	const json_t *inventory = json_object_get(status, "inventory");
	const json_t *machine = json_object_get(status, "machine");

	print_identity(machine, out);
	print_files(machine, out);
	print_group(inventory, "on", "In force", true, out);
	print_group(inventory, "inherited",
		    "Forced on this task by a parent or seccomp, so a run here is no baseline "
		    "without it",
		    true, out);
	print_group(inventory, "bypassed", "Selected, but not run on entry by FRED", true, out);
	print_group(inventory, "opt-in", "Off until a task asks", true, out);
	print_group(inventory, "off", all ? "Off" : "Off (--all describes them)", all, out);
	print_group(inventory, "unknown", "Not known to be on or off", all, out);
	if (json_object_get(status, "measurable")) {
		print_measurable(json_object_get(status, "measurable"), out);
		print_noise(json_object_get(status, "noise"), out);
	}
	print_idle_sibling(json_object_get(status, "idle_sibling"), out);
}
