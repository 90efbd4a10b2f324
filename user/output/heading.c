// SPDX-License-Identifier: GPL-2.0-only
/* The text format's first lines: where this was measured, and what to doubt. */
#include <math.h>

#include "output/figure.h"
#include "output/text.h"

static void print_machine(const struct machine_facts *machine, FILE *out)
{
	fprintf(out, "%s", printable(machine->cpu ?: "Unknown CPU").text);
	if (machine->microcode)
		fprintf(out, ", microcode %s", printable(machine->microcode).text);
	fprintf(out, ", Linux %s", printable(machine->kernel).text);
	if (machine->hypervisor && !machine->emulated)
		fprintf(out, ", %s guest", printable(machine->hypervisor).text);
	fputc('\n', out);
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
		fputs("This core's width is not known, so a sibling that was busy all the time "
		      "would go unseen.\n",
		      out);
}

static void print_heading(const struct result *result, FILE *out)
{
	if (result->label && *result->label)
		fprintf(out, "%s: ", printable(result->label).text);
	print_machine(&result->machine, out);
	print_run(result->run, out);
	if (result_is_emulated(result))
		fprintf(out, "EMULATED (%s): these times mean nothing, and are not costs.\n",
			printable(result->machine.emulator).text);
	list_for_each(warning, result->warnings)
		fprintf(out, "Warning: %s\n", printable(*warning).text);
}

static const struct section heading_section = { 10, print_heading };
SECTION(heading_section)
