/* SPDX-License-Identifier: GPL-2.0-only */
/* Sets of CPUs, and how CPUs are related. */
#ifndef SPECTOLL_MACHINE_CPUS_H
#define SPECTOLL_MACHINE_CPUS_H

#include <stdbool.h>
#include <stddef.h>

#include "mitigation/facts.h"

/* Eight times what the kernel can be built for; it bounds what a bad list can allocate. */
#define CPU_NUMBER_LIMIT 65536

/* Ascending CPU numbers. */
struct cpu_list {
	int *cpus;
	size_t count;
};

int cpu_list_parse(const char *text, struct cpu_list *list); /* "0-3,8" */
/* Reads a list from a file under the root (machine/root.h). */
int cpu_list_read(const char *file, struct cpu_list *list);
/* The CPUs that the calling thread may run on. */
int cpu_list_affinity(struct cpu_list *list);
/* A list that does not fit ends in "...". */
char *cpu_list_format(const struct cpu_list *list, char *text, size_t bytes);
bool cpu_list_has(const struct cpu_list *list, int cpu);
void cpu_list_free(struct cpu_list *list);

/* Pins the calling thread, with a mask sized at run time. */
int cpu_pin(int cpu);

enum placement {
	PLACE_ALONE,
	PLACE_SAME_CPU,
	PLACE_SIBLING,
	PLACE_OTHER_CORE,
};

struct topology; /* the online CPUs, those that we were given, their cores and core types */

/* Call it before pinning: the thread's affinity is taken as the CPUs that we were given. */
int topology_read(struct topology **topology);
void topology_free(struct topology *topology);
int topology_describe(const struct topology *topology, struct topology_facts *facts);
const struct cpu_list *topology_allowed(const struct topology *topology);
/* Another online thread of this CPU's core, allowed or not; -1 if there is none. */
int topology_sibling(const struct topology *topology, int cpu);

/* Fails with a line such as "CPU 5 is offline; online CPUs are 0-3,8-11". */
int topology_check_cpu(const struct topology *topology, int cpu);
/* An allowed CPU to measure on: if possible of the fastest type, with a sibling, not CPU 0. */
int topology_default_cpu(const struct topology *topology);
/* An allowed CPU of the same core type in this relation, or a failure with the reason. */
int topology_find_peer(const struct topology *topology, int cpu, enum placement placement);
enum placement topology_relation(const struct topology *topology, int cpu, int other);
/* "core" or "atom" on a hybrid part, else NULL. */
const char *topology_core_type(const struct topology *topology, int cpu);
const char *placement_name(enum placement placement); /* as in the benchmark ids */

#endif
