// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "machine/noise.h"
#include "machine/root.h"

/* Runnable tasks for each allowed CPU, over the last minute. */
#define BUSY_LOAD 0.5

int noise_find(const struct machine *machine, struct status *status)
{
	const struct machine_facts *facts = &machine->facts;
	const struct topology *topology = machine->topology;
	int cpu = topology_default_cpu(topology), sibling = topology_sibling(topology, cpu);
	const char *type = topology_core_type(topology, cpu);
	double load = strtod(root_text("/proc/loadavg") ?: "0", NULL);
	/* clang-format off */
	const struct { const char *name; bool found; const char *text; } sources[] = {
		{ "emulator", facts->emulated,
		  keepf("this is %s: its times mean nothing", facts->emulator ?: "") },
		{ "hypervisor", facts->hypervisor && !facts->emulated,
		  keepf("this is a guest (%s): other guests may share the core, and the host may "
			"trap MSR writes", facts->hypervisor ?: "") },
		{ "governor", facts->governor && !same(facts->governor, "performance"),
		  keepf("'%s' moves the core clock; use 'cpupower frequency-set -g performance'",
			facts->governor ?: "") },
		{ "turbo", facts->turbo.on,
		  "the core clock moves with load and heat; turn turbo off, or read cycles" },
		{ "clocksource", facts->clocksource && !same(facts->clocksource, "tsc"),
		  keepf("the kernel keeps time by %s, not the TSC, which changes what "
			"clock_gettime costs", facts->clocksource ?: "") },
		{ "tsc", facts->flags && !(facts_has_flag(facts, "constant_tsc") &&
					   facts_has_flag(facts, "nonstop_tsc")),
		  "the CPU does not promise a steady TSC, from which all times come" },
		{ "sibling", sibling >= 0,
		  keepf("CPU %d shares a core with CPU %d; keep that one idle", cpu, sibling) },
		{ "hybrid", type,
		  keepf("the cores differ; a run uses type '%s' (CPU %d), and --cpu picks another",
			type ?: "", cpu) },
		{ "load", load > BUSY_LOAD * topology_allowed(topology)->count,
		  keepf("the load average is %.1f; stop other work", load) },
		{ "seccomp", same(facts->task.seccomp, "2"),
		  "a filter runs on every system call; run outside the container" },
	};
	/* clang-format on */

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		struct noise noise = { .name = sources[i].name, .text = sources[i].text };

		if (sources[i].found && list_add(status->noise, noise))
			return -ENOMEM;
	}
	return 0;
}
