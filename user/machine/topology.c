// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "machine/cpus.h"
#include "machine/root.h"

/* Fastest first. Each is a PMU of its own on a hybrid part, and so lists its CPUs. */
static const char *const core_types[] = { "core", "atom", "lowpower" };

struct place {
	int core; /* the lowest CPU of the core; -1 where sysfs does not say */
	int sibling; /* another thread of the core, an allowed one if there is one; or -1 */
	long package;
};

struct topology {
	struct cpu_list present, online, allowed;
	struct cpu_list of_type[ARRAY_SIZE(core_types)];
	struct place *places; /* by CPU number, up to the last that is online */
	size_t threads_per_core; /* the most that any core has online; 0 if unknown */
};

static int read_allowed(struct topology *topology)
{
	struct cpu_list *allowed = &topology->allowed;
	char text[32768];
	size_t kept = 0;
	int err;

	/* A stand-in tree may describe more CPUs than the real mask could. */
	if (root_is_replaced() &&
	    !root_read_field(text, sizeof(text), "/proc/self/status", "Cpus_allowed_list"))
		err = cpu_list_parse(text, allowed);
	else
		err = cpu_list_affinity(allowed);
	if (err)
		return err;
	if (cpu_list_read(SYS_CPU "/online", &topology->online) || !topology->online.count) {
		err = cpu_list_parse(cpu_list_format(allowed, text, sizeof(text)),
				     &topology->online);
		if (err)
			return err;
	}
	for (size_t i = 0; i < allowed->count; i++) {
		if (cpu_list_has(&topology->online, allowed->cpus[i]))
			allowed->cpus[kept++] = allowed->cpus[i];
	}
	allowed->count = kept;
	return kept ? 0 : fail(ENODEV, "none of the CPUs that this process may use is online");
}

static void read_place(struct topology *topology, int cpu)
{
	struct place *place = &topology->places[cpu];
	struct cpu_list threads = { 0 };
	size_t online = 0;
	char text[256];

	*place = (struct place){ .core = -1, .sibling = -1, .package = -1 };
	root_read_long(&place->package, SYS_CPU "/cpu%d/topology/physical_package_id", cpu);
	if (root_read(text, sizeof(text), SYS_CPU "/cpu%d/topology/thread_siblings_list", cpu) ||
	    cpu_list_parse(text, &threads) || !threads.count)
		return;
	place->core = threads.cpus[0];
	for (size_t i = 0; i < threads.count; i++) {
		int thread = threads.cpus[i];

		if (!cpu_list_has(&topology->online, thread))
			continue;
		online++;
		if (thread != cpu && !cpu_list_has(&topology->allowed, place->sibling))
			place->sibling = thread;
	}
	if (online > topology->threads_per_core)
		topology->threads_per_core = online;
	cpu_list_free(&threads);
}

int topology_read(struct topology **result)
{
	struct topology *topology = calloc(1, sizeof(*topology));
	const struct cpu_list *online;
	int err;

	*result = NULL;
	if (!topology)
		return fail_no_memory();
	err = read_allowed(topology);
	if (err)
		goto out_free;
	online = &topology->online;
	topology->places = calloc(online->cpus[online->count - 1] + 1, sizeof(struct place));
	if (!topology->places) {
		err = fail_no_memory();
		goto out_free;
	}
	for (size_t i = 0; i < online->count; i++)
		read_place(topology, online->cpus[i]);
	cpu_list_read(SYS_CPU "/present", &topology->present);
	for (size_t i = 0; i < ARRAY_SIZE(core_types); i++) {
		char file[64];

		snprintf(file, sizeof(file), "/sys/devices/cpu_%s/cpus", core_types[i]);
		cpu_list_read(file, &topology->of_type[i]);
	}
	*result = topology;
	return 0;
out_free:
	topology_free(topology);
	return err;
}

void topology_free(struct topology *topology)
{
	if (!topology)
		return;
	cpu_list_free(&topology->present);
	cpu_list_free(&topology->online);
	cpu_list_free(&topology->allowed);
	for (size_t i = 0; i < ARRAY_SIZE(core_types); i++)
		cpu_list_free(&topology->of_type[i]);
	free(topology->places);
	free(topology);
}

static struct place place_of(const struct topology *topology, int cpu)
{
	if (cpu_list_has(&topology->online, cpu))
		return topology->places[cpu];
	return (struct place){ .core = -1, .sibling = -1, .package = -1 };
}

static size_t type_index(const struct topology *topology, int cpu)
{
	size_t i = 0;

	while (i < ARRAY_SIZE(core_types) && !cpu_list_has(&topology->of_type[i], cpu))
		i++;
	return i;
}

const char *topology_core_type(const struct topology *topology, int cpu)
{
	size_t i = type_index(topology, cpu);

	return i < ARRAY_SIZE(core_types) ? core_types[i] : NULL;
}

const struct cpu_list *topology_allowed(const struct topology *topology)
{
	return &topology->allowed;
}

int topology_sibling(const struct topology *topology, int cpu)
{
	return place_of(topology, cpu).sibling;
}

int topology_check_cpu(const struct topology *topology, int cpu)
{
	bool absent = topology->present.count && !cpu_list_has(&topology->present, cpu);
	char text[256];

	if (cpu_list_has(&topology->allowed, cpu))
		return 0;
	if (!cpu_list_has(&topology->online, cpu))
		return fail(EINVAL, "CPU %d is offline%s; online CPUs are %s", cpu,
			    absent ? " (it does not exist)" : "",
			    cpu_list_format(&topology->online, text, sizeof(text)));
	return fail(
		EPERM,
		"CPU %d is not allowed by this process's affinity or cpuset; allowed CPUs are %s",
		cpu, cpu_list_format(&topology->allowed, text, sizeof(text)));
}

/* CPU 0 takes the housekeeping interrupts, which also disturb its sibling. */
static int calmness(const struct topology *topology, int cpu)
{
	return (cpu != 0) + (cpu != 0 && place_of(topology, cpu).core != 0);
}

int topology_default_cpu(const struct topology *topology)
{
	int best = -1, best_score = -1;

	for (size_t i = 0; i < topology->allowed.count; i++) {
		int cpu = topology->allowed.cpus[i];
		int score = 8 * (ARRAY_SIZE(core_types) - type_index(topology, cpu)) +
			    4 * cpu_list_has(&topology->allowed, topology_sibling(topology, cpu)) +
			    calmness(topology, cpu);

		if (score > best_score) {
			best = cpu;
			best_score = score;
		}
	}
	return best;
}

static int find_sibling(const struct topology *topology, int cpu)
{
	int sibling = topology_sibling(topology, cpu);

	if (sibling < 0)
		return fail(ENODEV, "CPU %d has no online sibling thread", cpu);
	if (!cpu_list_has(&topology->allowed, sibling))
		return fail(ENODEV,
			    "CPU %d's sibling, CPU %d, is not allowed by this process's affinity "
			    "or cpuset",
			    cpu, sibling);
	return sibling;
}

static int find_other_core(const struct topology *topology, int cpu)
{
	struct place here = place_of(topology, cpu);
	int best = -1, best_score = -1;
	char text[256];

	for (size_t i = 0; i < topology->allowed.count; i++) {
		int other = topology->allowed.cpus[i];
		struct place there = place_of(topology, other);
		int score = 4 * (there.package == here.package) + calmness(topology, other);

		if (there.core >= 0 && there.core != here.core && score > best_score &&
		    type_index(topology, other) == type_index(topology, cpu)) {
			best = other;
			best_score = score;
		}
	}
	if (best >= 0)
		return best;
	return fail(ENODEV, "no other core%s is among the allowed CPUs (%s)",
		    topology_core_type(topology, cpu) ? " of the same type" : "",
		    cpu_list_format(&topology->allowed, text, sizeof(text)));
}

int topology_find_peer(const struct topology *topology, int cpu, enum placement placement)
{
	if (placement == PLACE_ALONE || placement == PLACE_SAME_CPU)
		return cpu;
	if (place_of(topology, cpu).core < 0)
		return fail(ENODEV, "sysfs does not say which CPUs share a core; mount /sys");
	return placement == PLACE_SIBLING ? find_sibling(topology, cpu) :
					    find_other_core(topology, cpu);
}

enum placement topology_relation(const struct topology *topology, int cpu, int other)
{
	int core = place_of(topology, cpu).core;

	if (other < 0)
		return PLACE_ALONE;
	if (other == cpu)
		return PLACE_SAME_CPU;
	return core >= 0 && core == place_of(topology, other).core ? PLACE_SIBLING :
								     PLACE_OTHER_CORE;
}

const char *placement_name(enum placement placement)
{
	static const char *const names[] = {
		[PLACE_ALONE] = "alone",
		[PLACE_SAME_CPU] = "same_cpu",
		[PLACE_SIBLING] = "sibling",
		[PLACE_OTHER_CORE] = "other_core",
	};

	return names[placement];
}

static const char *describe_list(const struct cpu_list *list)
{
	size_t bytes = list->count * sizeof("65535,") + 1;
	char *text = list->count ? malloc(bytes) : NULL;
	const char *kept = text ? keep(cpu_list_format(list, text, bytes)) : NULL;

	free(text);
	return kept;
}

int topology_describe(const struct topology *topology, struct topology_facts *facts)
{
	int err = 0;

	facts->present = describe_list(&topology->present);
	facts->online = describe_list(&topology->online);
	facts->allowed = describe_list(&topology->allowed);
	if (topology->threads_per_core)
		facts->threads_per_core = topology->threads_per_core;
	for (size_t i = 0; !err && i < ARRAY_SIZE(core_types); i++) {
		if (topology->of_type[i].count)
			err = texts_set(&facts->core_types, core_types[i],
					describe_list(&topology->of_type[i]));
	}
	return err;
}
