/* SPDX-License-Identifier: GPL-2.0-only */
/* What a run will measure, and where: the request checked, and turned into jobs. */
#ifndef SPECTOLL_ENGINE_PLAN_H
#define SPECTOLL_ENGINE_PLAN_H

#include "engine/job.h"
#include "engine/request.h"

struct plan {
	int cpu;
	size_t arm_count;
	struct job *jobs; /* each benchmark's arms lie together, the default first */
	size_t job_count;
	struct plateau **plateaus;
	size_t plateau_count;
};

/* Bad input fails here, before anything is measured. The caller frees the plan in any case. */
int plan_make(const struct run_request *request, const struct machine *machine, struct plan *plan);
void plan_free(struct plan *plan);

/* Fails, suggesting the nearest id, if a pattern matches nothing. */
int patterns_check(const char *const *patterns, size_t count);
bool patterns_match(const char *const *patterns, size_t count, const struct bench *bench);

/* Fills in the context. Fails with the reason if the benchmark cannot run there. */
int plan_place(const struct run_request *request, const struct machine *machine, int cpu,
	       const struct bench *bench, struct bench_context *context);
/* The CPU that was asked for, checked, or the default one. */
int plan_cpu(const struct run_request *request, const struct machine *machine);

#endif
