// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "engine/job.h"
#include "engine/paired.h"

/* A median over fewer is at the mercy of one timer tick. */
#define MIN_QUIET_BATCHES 5
/* Leaving an L3 cache's domain makes a round trip three or four times as long. */
#define SAME_DISTANCE 2.0
/* The distances that are tried: up to some tens of microseconds. */
#define NEAREST_TICKS 8.0
#define DISTANCE_STEP 1.1
#define DISTANCE_STEPS 100

bool job_batch_is_quiet(const struct job *job, const struct round *round, const struct batch *batch)
{
	if (round->contended || batch->interfered || isnan(batch->ticks_per_op))
		return false;
	for (int cpu = 0; cpu < ROUND_CPUS; cpu++) {
		if (job->plateaus[cpu] &&
		    !plateau_holds(job->plateaus[cpu], batch->before[cpu], batch->after[cpu]))
			return false;
	}
	return true;
}

/* A short round cannot have five; and a few quiet batches in a noisy one may only look quiet. */
bool job_round_is_quiet(const struct job_round *taken)
{
	size_t count = taken->round.batch_count;

	return taken->quiet_batches >= MAX(MIN(MIN_QUIET_BATCHES, (count + 2) / 3), count / 8) &&
	       taken->quiet_batches && !taken->elsewhere;
}

/* The other rounds have no say: on Zen 5 a busy sibling slows the adds by several percent. */
bool job_counts_cycles(const struct job *job)
{
	size_t voters = 0, agreeing = 0;

	for (const struct job_round *taken = job->rounds; taken < job->rounds + job->round_count;
	     taken++) {
		if (job->quiet_rounds && !job_round_is_quiet(taken))
			continue;
		voters++;
		agreeing += taken->round.counts_cycles;
	}
	return 2 * agreeing > voters;
}

int job_add_round(struct job *job, const struct round *round, size_t pass)
{
	struct job_round *taken = array_push(job->rounds, job->round_count);

	if (!taken) {
		free(round->batches);
		return -ENOMEM;
	}
	*taken = (struct job_round){ .round = *round, .pass = pass };
	for (const struct batch *batch = round->batches;
	     batch < round->batches + round->batch_count; batch++) {
		for (int cpu = 0; cpu < ROUND_CPUS; cpu++) {
			if (job->plateaus[cpu])
				plateau_add(job->plateaus[cpu], batch->before[cpu],
					    batch->after[cpu]);
		}
	}
	return 0;
}

static size_t keep_rounds_from(struct job *job, double ticks)
{
	size_t kept = 0;

	for (struct job_round *taken = job->rounds; taken < job->rounds + job->round_count;
	     taken++) {
		const double *trips = taken->round.round_trip_ticks;

		taken->elsewhere = MIN(trips[0], trips[1]) < ticks ||
				   MAX(trips[0], trips[1]) > SAME_DISTANCE * ticks;
		kept += job_round_is_quiet(taken);
	}
	return kept;
}

/*
 * A host moves a guest's CPUs closer together and further apart, every few seconds. The nearest
 * distance that gives a figure is the one that another run is likeliest to choose too.
 */
static double choose_distance(struct job *job)
{
	double ticks = NEAREST_TICKS, best = 0;
	size_t most = 0;

	/* On to the middle of that level, so that neither of its tails is cut off. */
	for (int step = 0; step < DISTANCE_STEPS; step++, ticks *= DISTANCE_STEP) {
		size_t kept = keep_rounds_from(job, ticks);

		if (most >= MIN_ROUNDS && kept < most)
			break;
		if (kept > most) {
			most = kept;
			best = ticks;
		}
	}
	return best;
}

void job_recount(struct job *job)
{
	bool spans_cores;

	for (struct job_round *taken = job->rounds; taken < job->rounds + job->round_count;
	     taken++) {
		const struct round *round = &taken->round;

		taken->quiet_batches = 0;
		for (size_t i = 0; i < round->batch_count; i++)
			taken->quiet_batches += job_batch_is_quiet(job, round, &round->batches[i]);
	}
	spans_cores = job->round_count && job->rounds->round.round_trip_ticks[0];
	job->quiet_rounds = keep_rounds_from(job, spans_cores ? choose_distance(job) : 0);
}

void job_end(struct job *job, enum reason_code code)
{
	job->status = code == REASON_FAILED ? ROW_FAILED : ROW_SKIPPED;
	job->reason = reason_of(code, "%s", failure());
}

void job_free(struct job *job)
{
	for (size_t i = 0; i < job->round_count; i++)
		free(job->rounds[i].round.batches);
	free(job->rounds);
}
