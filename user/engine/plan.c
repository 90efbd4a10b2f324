// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/nearest.h"
#include "engine/plan.h"

/* A family's name stands for its members, unless it is a benchmark's own id. */
static bool pattern_matches(const char *pattern, const char *id)
{
	size_t length = strlen(pattern);

	return fnmatch(pattern, id, 0) == 0 ||
	       (!strncmp(pattern, id, length) && id[length] == '.' && !bench_find(pattern));
}

bool patterns_match(const char *const *patterns, size_t count, const struct bench *bench)
{
	for (size_t i = 0; i < count; i++) {
		if (pattern_matches(patterns[i], bench->id))
			return true;
	}
	return false;
}

int patterns_check(const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct nearest nearest = { .typed = patterns[i] };
		const struct bench *bench;

		for (size_t j = 0;
		     (bench = bench_at(j)) && !pattern_matches(patterns[i], bench->id); j++)
			nearest_offer(&nearest, bench->id);
		if (!bench)
			return fail(EINVAL,
				    "no benchmark matches '%s'; %s'spectoll list' shows them all",
				    patterns[i], nearest_hint(&nearest));
	}
	return 0;
}

static int default_cpu(const struct run_request *request, const struct topology *topology)
{
	int cpu = topology_default_cpu(topology);
	int sibling = cpu < 0 ? -1 : topology_sibling(topology, cpu);

	if (sibling < 0 || sibling > cpu || !cpu_list_has(topology_allowed(topology), sibling))
		return cpu;
	/* Turning SMT off spares only a core's first thread. */
	for (size_t i = 0; i < request->arms.count; i++) {
		if (request->arms.arms[i]->enter_system)
			return sibling;
	}
	return cpu;
}

int plan_cpu(const struct run_request *request, const struct machine *machine)
{
	const struct topology *topology = machine->topology;
	int cpu = request->cpu >= 0 ? request->cpu : default_cpu(request, topology);
	const char *type, *peer_type;
	int err = cpu < 0 ? cpu : topology_check_cpu(topology, cpu);

	if (err || request->peer_cpu < 0)
		return err ?: cpu;
	err = topology_check_cpu(topology, request->peer_cpu);
	if (err)
		return err;
	if (request->peer_cpu == cpu)
		return fail(EINVAL,
			    "CPU %d is the measuring CPU, so it cannot be --peer-cpu too; "
			    "name another, or move the measurement with --cpu",
			    cpu);
	type = topology_core_type(topology, cpu);
	peer_type = topology_core_type(topology, request->peer_cpu);
	if (type && peer_type && strcmp(type, peer_type) != 0)
		return fail(EINVAL,
			    "CPU %d is of type %s and CPU %ld of type %s; choose two of one type",
			    cpu, type, request->peer_cpu, peer_type);
	return cpu;
}

static int find_peer(const struct run_request *request, const struct topology *topology, int cpu,
		     enum placement placement)
{
	if (placement == PLACE_SAME_CPU)
		return cpu;
	if (request->peer_cpu >= 0 &&
	    topology_relation(topology, cpu, request->peer_cpu) == placement)
		return request->peer_cpu;
	return topology_find_peer(topology, cpu, placement);
}

int plan_place(const struct run_request *request, const struct machine *machine, int cpu,
	       const struct bench *bench, struct bench_context *context)
{
	*context = (struct bench_context){
		.bench = bench,
		.cpu = cpu,
		.peer_cpu = -1,
		.message_bytes = request->message_bytes,
		.emulated = machine->facts.emulated,
	};
	if (bench->placement != PLACE_ALONE) {
		int peer = find_peer(request, machine->topology, cpu, bench->placement);

		if (peer < 0)
			return peer;
		context->peer_cpu = peer;
	}
	return bench->available ? bench->available(bench, machine) : 0;
}

static struct plateau *plateau_for(struct plan *plan, const struct machine *machine,
				   const struct job *job, int cpu)
{
	const struct bench *bench = job->context.bench;
	/* On siblings, each side's references run while the other is on its way into idle. */
	bool own = bench->flags & BENCH_OWN_PLATEAU || bench->placement == PLACE_SIBLING;
	const char *owner = own ? bench->id : NULL;
	const char *arm = own || job->arm->enter_system ? job->arm->name : NULL;
	struct plateau *plateau, **slot;

	for (size_t i = 0; i < plan->plateau_count; i++) {
		plateau = plan->plateaus[i];
		if (plateau->cpu == cpu && plateau->owner == owner && plateau->arm == arm)
			return plateau;
	}
	plateau = calloc(1, sizeof(*plateau));
	slot = plateau ? array_push(plan->plateaus, plan->plateau_count) : NULL;
	if (!slot) {
		free(plateau);
		return NULL;
	}
	plateau->cpu = cpu;
	plateau->owner = owner;
	plateau->arm = arm;
	plateau->known_width = core_width(machine, cpu);
	plateau->nops_per_cycle = NAN;
	*slot = plateau;
	return plateau;
}

static int add_job(const struct run_request *request, const struct machine *machine,
		   const struct bench *bench, const struct arm *arm, struct plan *plan)
{
	struct job *job = array_push(plan->jobs, plan->job_count);
	int cpus[ROUND_CPUS], err;

	if (!job)
		return -ENOMEM;
	job->arm = arm;
	err = plan_place(request, machine, plan->cpu, bench, &job->context) ?:
									      arm_check(arm, machine);
	if (err)
		job_end(job, err == -ENOPKG ? REASON_NEEDS_MODULE : REASON_UNAVAILABLE);
	/* An emulator has no core to be quiet. */
	if (job->status != ROW_OK || machine->facts.emulated)
		return 0;
	cpus[OWN_CPU] = plan->cpu;
	cpus[PEER_CPU] = round_watches_peer(&job->context) ? job->context.peer_cpu : -1;
	for (int i = 0; i < ROUND_CPUS && cpus[i] >= 0; i++) {
		job->plateaus[i] = plateau_for(plan, machine, job, cpus[i]);
		if (!job->plateaus[i])
			return fail_no_memory();
	}
	return 0;
}

static bool is_wanted(const struct run_request *request, const struct machine *machine,
		      const struct bench *bench)
{
	if (request->pattern_count)
		return patterns_match(request->patterns, request->pattern_count, bench);
	return request->all || !(bench->flags & BENCH_EXTRA) ||
	       (request->is_needed && request->is_needed(&machine->facts, bench->id));
}

int plan_make(const struct run_request *request, const struct machine *machine, struct plan *plan)
{
	struct arm_list arms = request->arms;
	const struct bench *bench;
	int err;

	*plan = (struct plan){ 0 };
	err = patterns_check(request->patterns, request->pattern_count);
	if (!err && !arms.count)
		err = arms_select(NULL, 0, &arms);
	if (err)
		return err;
	plan->arm_count = arms.count;
	plan->cpu = plan_cpu(request, machine);
	if (plan->cpu < 0)
		return plan->cpu;
	for (size_t i = 0; (bench = bench_at(i)); i++) {
		for (size_t j = 0; j < arms.count && is_wanted(request, machine, bench); j++) {
			err = add_job(request, machine, bench, arms.arms[j], plan);
			if (err)
				return err;
		}
	}
	return 0;
}

void plan_free(struct plan *plan)
{
	for (size_t i = 0; i < plan->job_count; i++)
		job_free(&plan->jobs[i]);
	for (size_t i = 0; i < plan->plateau_count; i++)
		free(plan->plateaus[i]);
	free(plan->jobs);
	free(plan->plateaus);
}
