// SPDX-License-Identifier: GPL-2.0-only
/* The text format's first lines: where this was measured, and what to doubt. */
#include <math.h>

#include "output/figure.h"
#include "output/heading.h"
#include "output/table.h"
#include "output/text.h"

static const char *part(const char *before, const char *text, const char *after)
{
	return text && *text ? keepf("%s%s%s", before, printable(text).text, after) : "";
}

void heading_print_machine(const char *label, const struct machine_facts *machine, FILE *out)
{
	print_wrapped(out, "", 0, "%s%s%s%s%s", part("", label, ": "),
		      printable(machine->cpu ?: "Unknown CPU").text,
		      verbose ? part(", microcode ", machine->microcode, "") : "",
		      part(", Linux ", machine->kernel, ""),
		      machine->emulated ? "" : part(", ", machine->hypervisor, " guest"));
	if (machine->stand_in)
		print_wrapped(
			out, "", 0,
			"STAND-IN: SPECTOLL_ROOT described this machine; the times are another's.");
}

static void print_run(const struct run_record *run, FILE *out)
{
	const struct plateau_record *plateau =
		run && run->plateaus.count ? run->plateaus.items : NULL;

	if (!run || isnan(run->cpu))
		return;
	fprintf(out, "Measured on CPU %.0f", run->cpu);
	if (run->core_type)
		fprintf(out, " (%s)", printable(run->core_type).text);
	if (plateau && !isnan(plateau->core_ghz))
		fprintf(out, " at %s GHz", figure(plateau->core_ghz).text);
	fprintf(out, " in %s s%s\n", figure(run->seconds).text,
		run->interrupted ? ", until interrupted" : "");
	if (plateau && same(plateau->width_source, "best_seen"))
		print_wrapped(
			out, "", 0,
			"This core's width is not known, so a sibling that was busy all the time "
			"would go unseen.");
}

static void print_heading(const struct result *result, FILE *out)
{
	heading_print_machine(result->label, &result->machine, out);
	print_run(result->run, out);
	if (result_is_emulated(result))
		fprintf(out, "EMULATED (%s): these times mean nothing, and are not costs.\n",
			printable(result->machine.emulator).text);
	list_for_each(warning, result->warnings)
		print_wrapped(out, "Warning:", 9, "%s", printable(*warning).text);
}

static const struct section heading_section = { 10, print_heading };
SECTION(heading_section)
