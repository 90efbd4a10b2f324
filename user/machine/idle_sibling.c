// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdlib.h>

#include "machine/idle_sibling.h"
#include "machine/root.h"
#include "mitigation/mitigation.h"

#define IBRS_OFF "/sys/module/intel_idle/parameters/ibrs_off"
/* intel_idle clears SPEC_CTRL from this C-state down. */
#define FIRST_DEEP_STATE 6
#define OR_NO_IBRS \
	"; or trade IBRS for call depth tracking with retbleed=stuff spectre_v2=retpoline"

#define EXPOSED FLAG(true)
#define CLEAR FLAG(false)
#define UNSURE ((struct flag){ 0 })
#define verdict(flag, way_out, ...) \
	((struct idle_sibling){ .exposed = (flag), .fix = (way_out), .reason = keepf(__VA_ARGS__) })

struct residency {
	double polling_us, shallow_us, deep_us;
	bool deep_allowed;
};

static struct residency read_residency(int cpu)
{
	struct residency residency = { 0 };
	char name[64];

	for (int i = 0;
	     !root_read(name, sizeof(name), SYS_CPU "/cpu%d/cpuidle/state%d/name", cpu, i); i++) {
		long time_us = 0, disabled = 0;

		root_read_long(&time_us, SYS_CPU "/cpu%d/cpuidle/state%d/time", cpu, i);
		root_read_long(&disabled, SYS_CPU "/cpu%d/cpuidle/state%d/disable", cpu, i);
		if (name[0] != 'C') {
			residency.polling_us += time_us;
		} else if (strtol(name + 1, NULL, 10) < FIRST_DEEP_STATE) {
			residency.shallow_us += time_us;
		} else {
			residency.deep_us += time_us;
			residency.deep_allowed |= !disabled;
		}
	}
	return residency;
}

static struct idle_sibling assess_idle(int cpu, int sibling, const char *ibrs_off)
{
	struct residency time = read_residency(sibling);
	const char *fix = ibrs_off[0] ?
				  "boot with intel_idle.ibrs_off=1, or let the sibling reach C6" :
				  "let the sibling reach C6, or move to Linux 6.7 or later and "
				  "boot with intel_idle.ibrs_off=1";

	if (time.polling_us > time.shallow_us + time.deep_us)
		return verdict(EXPOSED,
			       "lift the latency limit (PM QoS, tuned) that makes idle poll",
			       "CPU %d, the sibling of CPU %d, mostly polls when idle, which keeps "
			       "IBRS set",
			       sibling, cpu);
	if (ibrs_off[0] == 'Y')
		return (struct idle_sibling){ 0 };
	if (!time.deep_allowed)
		return verdict(
			EXPOSED, fix,
			"CPU %d, the sibling of CPU %d, may not enter C6, and keeps IBRS set in "
			"shallower states",
			sibling, cpu);
	if (time.polling_us + time.shallow_us > time.deep_us)
		return verdict(
			EXPOSED, fix,
			"CPU %d, the sibling of CPU %d, has idled mostly in states shallower "
			"than C6, which keep IBRS set",
			sibling, cpu);
	return (struct idle_sibling){ 0 };
}

static bool has_offline_thread(const struct machine_facts *machine)
{
	if (same(machine->smt, "off") || same(machine->smt, "forceoff"))
		return true;
	return same(machine->smt, "on") && machine->topology.present &&
	       !same(machine->topology.online, machine->topology.present);
}

static struct idle_sibling assess_host(const struct machine_facts *machine,
				       const struct topology *topology)
{
	const struct cpu_list *allowed = topology_allowed(topology);
	bool any_sibling = false;
	char ibrs_off[8];

	root_read(ibrs_off, sizeof(ibrs_off), IBRS_OFF);
	for (size_t i = 0; i < allowed->count; i++) {
		int cpu = allowed->cpus[i], sibling = topology_sibling(topology, cpu);
		struct idle_sibling result;

		if (sibling < 0)
			continue;
		any_sibling = true;
		if (!same(machine->idle_driver, "intel_idle"))
			return verdict(
				EXPOSED,
				"idle through intel_idle (drop idle= and intel_idle.max_cstate=0) "
				"with intel_idle.ibrs_off=1" OR_NO_IBRS,
				"the idle driver is %s, and only intel_idle clears IBRS in idle",
				machine->idle_driver ?: "none");
		result = assess_idle(cpu, sibling, ibrs_off);
		if (result.exposed.on)
			return result;
	}
	/* The fix for offline threads came in one series with ibrs_off. */
	if (!ibrs_off[0] && has_offline_thread(machine))
		return verdict(
			UNSURE,
			"bring the sibling online, disable SMT in the firmware, or move to "
			"Linux 6.7 or later",
			"a thread is offline, and this kernel, which lacks intel_idle.ibrs_off, "
			"probably leaves IBRS set there");
	if (isnan(machine->topology.threads_per_core))
		return verdict(UNSURE, NULL, "sysfs does not say which CPUs share a core");
	return verdict(CLEAR, NULL, "%s",
		       any_sibling ? "idle siblings clear IBRS" : "no sibling thread is online");
}

struct idle_sibling idle_sibling_assess(const struct machine_facts *machine,
					const struct topology *topology)
{
	const char *mode = mitigation_mode(machine, V2);

	if (facts_is_foreign(machine))
		return verdict(CLEAR, NULL, "only x86 has IBRS");
	if (!*mode)
		return verdict(UNSURE, NULL, "it is not known whether the kernel uses legacy IBRS");
	if (!same(mode, "ibrs"))
		return verdict(CLEAR, NULL, "the kernel does not use legacy IBRS");
	if (machine->hypervisor)
		return verdict(
			UNSURE, "on the host, boot with intel_idle.ibrs_off=1" OR_NO_IBRS,
			"legacy IBRS is on, but a guest cannot see what its real sibling does");
	if (!topology)
		return verdict(
			UNSURE, "boot with intel_idle.ibrs_off=1" OR_NO_IBRS,
			"legacy IBRS is on, but only that machine can show how its siblings idle");
	return assess_host(machine, topology);
}
