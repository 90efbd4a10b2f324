/* SPDX-License-Identifier: GPL-2.0-only */
/* A job is one benchmark under one arm: the rounds taken so far, and the row made from them. */
#ifndef SPECTOLL_ENGINE_JOB_H
#define SPECTOLL_ENGINE_JOB_H

#include "engine/plateau.h"
#include "engine/round.h"
#include "result/result.h"

struct job_round {
	struct round round;
	size_t pass; /* rounds of one pass ran side by side */
	size_t quiet_batches;
	bool elsewhere; /* its two cores were at another distance than in the rounds that count */
};

struct job {
	struct bench_context context;
	const struct arm *arm;
	struct plateau *plateaus[ROUND_CPUS]; /* NULL where no references are taken */
	struct job_round *rounds;
	size_t round_count;
	size_t quiet_rounds;
	double share_seconds;
	double seconds; /* spent on it */
	bool has_events, has_branches;
	double events[COUNTER_COUNT], branches[BRANCHES];
	enum row_status status; /* ROW_OK while it can go on */
	struct reason reason;
};

/* Takes the round's batches over. */
int job_add_round(struct job *job, const struct round *round, size_t pass);
/* Counts the quiet batches and rounds again, after the plateaus have moved. */
void job_recount(struct job *job);
/* Ends the job with the present failure as its reason. Any code but REASON_FAILED skips it. */
void job_end(struct job *job, enum reason_code code);
void job_free(struct job *job);

/* Adds the job's row. The baseline is the same benchmark's default arm, or NULL. */
int job_add_row(const struct job *job, const struct job *baseline, double ticks_per_ns,
		struct result *result);

bool job_batch_is_quiet(const struct job *job, const struct round *round,
			const struct batch *batch);
bool job_round_is_quiet(const struct job_round *taken);
/* Whether most of the rounds that give the figure found that an add takes one cycle. */
bool job_counts_cycles(const struct job *job);

#endif
