// SPDX-License-Identifier: GPL-2.0-only
#include "mitigation/mitigation.h"
#include "mitigation/words.h"
#include "output/figure.h"
#include "output/status.h"
#include "output/table.h"

#define NAME_COLUMN 20
#define FILE_COLUMN 29

static const char *with_word(const char *list, const char *word)
{
	return keepf("%s%s%.64s", list, *list ? ", " : "", word);
}

static const char *list_of(text_list words)
{
	const char *list = "";

	list_for_each(word, words)
		list = with_word(list, *word);
	return list;
}

static void print_item(FILE *out, const char *name, int column, const char *lead, const char *text)
{
	print_wrapped(out, keepf("  %.64s ", name), column, "%s%s", lead, text);
}

static void print_identity(const struct status *status, FILE *out)
{
	const struct machine_facts *machine = &status->machine;

	fputs(printable(machine->cpu ?: "Unknown CPU").text, out);
	if (machine->microcode)
		fprintf(out, ", microcode %s", printable(machine->microcode).text);
	if (machine->kernel)
		fprintf(out, ", Linux %s", printable(machine->kernel).text);
	fputc('\n', out);
	if (machine->emulated)
		fputs("This machine is emulated: times measured on it mean nothing.\n", out);
	if (status->foreign)
		fputs("This is not an x86 machine, so most of the table does not apply.\n", out);
	if (same(mitigation_mode(machine, "fred"), YES))
		fputs("This boot enters the kernel by FRED, which bypasses the usual entry "
		      "steps.\n",
		      out);
}

static void print_files(const struct machine_facts *machine, FILE *out)
{
	const char *unaffected = "";

	fputs("\nThe kernel says\n", out);
	if (!machine->vulnerabilities.count)
		fputs("  nothing: /sys/devices/system/cpu/vulnerabilities is missing or "
		      "unreadable\n",
		      out);
	list_for_each(file, machine->vulnerabilities) {
		struct printable name = printable(file->name);

		if (!file->value)
			print_item(out, name.text, FILE_COLUMN,
				   "unknown: ", "the file could not be read");
		else if (words_same(file->value, "Not affected"))
			unaffected = with_word(unaffected, name.text);
		else
			fprintf(out, "  %-*s %s%s\n", FILE_COLUMN - 3, name.text,
				facts_understands(machine, file->name) ? "" : "unknown wording: ",
				printable(file->value).text);
	}
	if (*unaffected)
		print_item(out, "not affected", FILE_COLUMN, "", unaffected);
}

static void print_detail(FILE *out, const char *label, const char *text)
{
	if (text && *text)
		print_wrapped(out, keepf("%*s%s", NAME_COLUMN, "", label), NAME_COLUMN + 12, "%s",
			      text);
}

static void print_mitigation(const struct inventory_entry *entry, FILE *out)
{
	print_item(out, entry->name, NAME_COLUMN, keepf("%s: ", entry->title), entry->runs);
	if (entry->state == STATE_OPT_IN)
		print_detail(out, "A/B", keepf("spectoll run --arm %s", entry->arm));
	print_detail(out, "off with", entry->boot_option_off);
	print_detail(out, "note", entry->couplings);
	print_detail(out, "priced by", list_of(entry->priced_by));
	print_detail(out, "not priced", entry->not_priced);
}

static void print_group(const struct status *status, enum inventory_state state,
			const char *heading, bool in_full, FILE *out)
{
	const char *names = "";

	list_for_each(entry, status->inventory) {
		if (entry->state != state)
			continue;
		if (!*names)
			fprintf(out, "\n%s\n", heading);
		names = with_word(names, entry->name);
		if (in_full)
			print_mitigation(entry, out);
	}
	if (!in_full && *names)
		print_wrapped(out, "", 2, "%s", names);
}

static void print_unavailable(unavailable_list groups, const char *label, FILE *out)
{
	list_for_each(group, groups) {
		size_t more = group->ids.count - 1;

		print_item(out, label, NAME_COLUMN,
			   more ? keepf("%s and %zu more: ", group->ids.items[0], more) :
				  keepf("%s: ", group->ids.items[0]),
			   group->reason);
	}
}

static void print_measurable(const struct status *status, FILE *out)
{
	const struct measurable *measurable = status->measurable;

	fprintf(out, "\nMeasurable here: %d of %d benchmarks ('spectoll list' names them)\n",
		measurable->available, measurable->benchmarks);
	print_unavailable(measurable->unavailable, "cannot run", out);
	print_item(out, "arms", NAME_COLUMN, "", list_of(measurable->arms));
	print_unavailable(measurable->unavailable_arms, "no arm", out);
	fputs(status->noise.count ? "\nWill add noise\n" : "\nNo source of noise was found.\n",
	      out);
	list_for_each(noise, status->noise)
		print_item(out, noise->name, NAME_COLUMN, "", printable(noise->text).text);
}

static void print_idle_sibling(const struct idle_sibling *verdict, FILE *out)
{
	if (!verdict->fix)
		return;
	fprintf(out, "\n%s an idle sibling holds IBRS, which slows user code on its core\n",
		verdict->exposed.on ? "Warning:" : "Unknown: whether");
	print_item(out, "why", NAME_COLUMN, "", printable(verdict->reason).text);
	print_item(out, "fix", NAME_COLUMN, "", verdict->fix);
	print_item(out, "confirm with", NAME_COLUMN, "",
		   "spectoll run 'sibling.*' --allow-system-changes");
}

void status_print(const struct status *status, bool all, FILE *out)
{
	print_identity(status, out);
	print_files(&status->machine, out);
	print_group(status, STATE_ON, "In force", true, out);
	print_group(status, STATE_INHERITED,
		    "Forced on this task by a parent or seccomp, so a run here is no baseline "
		    "without it",
		    true, out);
	print_group(status, STATE_BYPASSED, "Selected, but not run on entry by FRED", true, out);
	print_group(status, STATE_OPT_IN, "Off until a task asks", true, out);
	print_group(status, STATE_OFF, all ? "Off" : "Off (--all describes them)", all, out);
	print_group(status, STATE_UNKNOWN, "Not known to be on or off", all, out);
	if (status->measurable)
		print_measurable(status, out);
	print_idle_sibling(&status->idle_sibling, out);
}
