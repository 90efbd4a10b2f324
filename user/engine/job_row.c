// SPDX-License-Identifier: GPL-2.0-only
/* From batches to a row: the median of a round's quiet batches, then the median of the rounds. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/job.h"
#include "engine/paired.h"
#include "stats/stats.h"

#define MAX_DRIFT 0.05
/* A tight loop gains or loses a cycle with the state of the predictors. */
#define MIN_DRIFT_NS 1.0
#define CLOCK_ERROR (MAX_CLOCK_DRIFT / 2)
/*
 * Cycles cancel the clock's drift. This is what the stamps around the chain of adds leave. Only an
 * exact benchmark may claim it: the others move by more between runs, even if their rounds agree.
 */
#define CYCLE_ERROR 0.0005

struct round_figures {
	double ns, cycles;
};

static double median_of(double *values, size_t count)
{
	stats_sort(values, count);
	return stats_median(values, count);
}

static struct round_figures summarise(const struct job *job, const struct round *round,
				      bool quiet_only, double ticks_per_ns)
{
	static double ns[MAX_BATCHES], cycles[MAX_BATCHES];
	size_t count = 0;

	for (const struct batch *batch = round->batches;
	     batch < round->batches + round->batch_count; batch++) {
		double ticks_per_cycle = (batch->before[OWN_CPU].ticks_per_cycle +
					  batch->after[OWN_CPU].ticks_per_cycle) /
					 2.0;

		if (quiet_only ? !job_batch_is_quiet(job, round, batch) :
				 isnan(batch->ticks_per_op))
			continue;
		ns[count] = batch->ticks_per_op / ticks_per_ns;
		cycles[count++] = ticks_per_cycle ? batch->ticks_per_op / ticks_per_cycle : 0;
	}
	return (struct round_figures){ median_of(ns, count), median_of(cycles, count) };
}

/* However well the rounds agree, the clock that they ran at is known no better than this. */
static void allow_for_clock(struct estimate *estimate, double error)
{
	double margin = fabs(estimate->value) * error;

	if (isnan(estimate->low))
		return;
	estimate->low = fmin(estimate->low, estimate->value - margin);
	estimate->high = fmax(estimate->high, estimate->value + margin);
}

static int set_figures(const struct job *job, double ticks_per_ns, struct row *row)
{
	/* With no quiet round at all, a disturbed figure is all that there is to show. */
	bool quiet_only = job->quiet_rounds > 0;
	int err;

	row->rounds = calloc(job->round_count, sizeof(double));
	row->rounds_cycles = calloc(job->round_count, sizeof(double));
	if (!row->rounds || !row->rounds_cycles)
		return fail_no_memory();
	for (const struct job_round *taken = job->rounds; taken < job->rounds + job->round_count;
	     taken++) {
		struct round_figures figures =
			summarise(job, &taken->round, quiet_only, ticks_per_ns);

		if (isnan(figures.ns) || (quiet_only && !job_round_is_quiet(taken)))
			continue;
		row->rounds[row->round_count] = figures.ns;
		row->rounds_cycles[row->round_count++] = figures.cycles;
	}
	if (!job_counts_cycles(job)) {
		free(row->rounds_cycles);
		row->rounds_cycles = NULL;
	}
	err = rounds_estimate(row->rounds, row->round_count, &row->time) ?:
		      rounds_estimate(row->rounds_cycles, row->rounds_cycles ? row->round_count : 0,
				      &row->cycles);
	if (job->plateaus[OWN_CPU]) {
		bool exact = bench_spread(job->context.bench) <= BENCH_EXACT_SPREAD;

		allow_for_clock(&row->time, CLOCK_ERROR);
		allow_for_clock(&row->cycles, exact ? CYCLE_ERROR : CLOCK_ERROR);
	}
	return err;
}

static void set_sampling(const struct job *job, double ticks_per_ns, struct row *row)
{
	size_t batches = 0, quiet = 0, timed = 0;
	double ticks = 0, ops = 0;

	for (const struct job_round *taken = job->rounds; taken < job->rounds + job->round_count;
	     taken++) {
		batches += taken->round.batch_count;
		quiet += taken->quiet_batches;
		ops += taken->round.ops;
		for (size_t i = 0; i < taken->round.batch_count; i++) {
			if (!isnan(taken->round.batches[i].ticks_per_op)) {
				ticks += taken->round.batches[i].ticks_per_op;
				timed++;
			}
		}
	}
	row->mean = ticks / timed / ticks_per_ns;
	row->batches = batches;
	row->quiet_batches = quiet;
	row->ops_per_batch = round(ops / job->round_count);
}

/* Not cycles over ns, which says nothing for a row near zero. */
static int core_ghz(const struct job *job, double ticks_per_ns, double *ghz)
{
	double *clocks = calloc(job->round_count, sizeof(*clocks));
	size_t count = 0;

	if (!clocks)
		return fail_no_memory();
	for (const struct job_round *taken = job->rounds; taken < job->rounds + job->round_count;
	     taken++) {
		const struct round *round = &taken->round;
		double sum = 0;

		if (!job_round_is_quiet(taken))
			continue;
		for (size_t i = 0; i < round->batch_count; i++) {
			if (job_batch_is_quiet(job, round, &round->batches[i]))
				sum += round->batches[i].before[OWN_CPU].ticks_per_cycle;
		}
		clocks[count++] = ticks_per_ns * taken->quiet_batches / sum;
	}
	*ghz = median_of(clocks, count);
	free(clocks);
	return 0;
}

static double round_trip_ticks(const struct job *job)
{
	double sum = 0;

	for (size_t i = 0; i < job->round_count; i++) {
		if (job_round_is_quiet(&job->rounds[i]))
			sum += job->rounds[i].round.round_trip_ticks[0];
	}
	return sum ? sum / job->quiet_rounds : NAN;
}

static const char *cause_of_noise(const struct job *job)
{
	size_t contended = 0, interfered = 0, batches = 0;

	for (const struct job_round *taken = job->rounds; taken < job->rounds + job->round_count;
	     taken++) {
		contended += taken->round.contended;
		batches += taken->round.batch_count;
		for (size_t i = 0; i < taken->round.batch_count; i++)
			interfered += taken->round.batches[i].interfered;
	}
	if (2 * contended > job->round_count)
		return "another task kept wanting the CPU";
	if (2 * interfered > batches)
		return "most batches were interrupted";
	for (int cpu = 0; cpu < ROUND_CPUS; cpu++) {
		if (job->plateaus[cpu] && isnan(job->plateaus[cpu]->nops_per_cycle))
			return "the core never ran at its full width, as when its sibling is busy";
	}
	if (job->context.bench->placement == PLACE_OTHER_CORE)
		return "a core's clock or sibling, or the distance between the two, was unsteady";
	return "the core's clock or its sibling was unsteady";
}

/* The references see the core. They cannot see a tracer in the kernel, or a crowded cache. */
static int check_drift(struct row *row)
{
	bool in_cycles = row->follows_core_clock && row->rounds_cycles;
	double drift = rounds_drift(in_cycles ? row->rounds_cycles : row->rounds, row->round_count);

	if (drift < MAX_DRIFT || drift * row->time.value < MIN_DRIFT_NS)
		return 0;
	return row_set_status(row, ROW_DISTURBED,
			      reason_of(REASON_DRIFT,
					"its level moved by more than %.0f%% during the run, "
					"although the core was quiet",
					100 * MAX_DRIFT));
}

static int judge(const struct job *job, struct row *row)
{
	if (!row_has_value(row))
		return row_set_status(row, ROW_FAILED,
				      reason_of(REASON_FAILED, "no batch could be timed: %s",
						cause_of_noise(job)));
	if (job->quiet_rounds >= MIN_ROUNDS)
		return check_drift(row);
	if (job->quiet_rounds == job->round_count)
		return row_set_status(
			row, ROW_DISTURBED,
			reason_of(REASON_FEW_ROUNDS,
				  "an interval needs %d rounds; raise --budget or --rounds",
				  MIN_ROUNDS));
	return row_set_status(row, ROW_DISTURBED,
			      reason_of(REASON_NOISE, "fewer than %d rounds were quiet: %s",
					MIN_ROUNDS, cause_of_noise(job)));
}

/* Pairs in cycles where that applies, so that a step of the clock between two rounds cancels. */
static int set_difference(const struct job *job, const struct job *baseline, double ticks_per_ns,
			  double ghz, struct row *row)
{
	bool in_cycles = row->follows_core_clock && row->rounds_cycles && isfinite(ghz);
	size_t passes = job->rounds[job->round_count - 1].pass + 1;
	double *values = malloc(2 * passes * sizeof(*values));
	const struct job *sides[] = { job, baseline };
	int err;

	if (!values)
		return fail_no_memory();
	for (size_t i = 0; i < 2 * passes; i++)
		values[i] = NAN;
	for (int side = 0; side < 2; side++) {
		for (size_t i = 0; i < sides[side]->round_count; i++) {
			const struct job_round *taken = &sides[side]->rounds[i];
			struct round_figures figures;

			if (taken->pass >= passes || !job_round_is_quiet(taken))
				continue;
			figures = summarise(sides[side], &taken->round, true, ticks_per_ns);
			values[side * passes + taken->pass] =
				in_cycles ? figures.cycles / ghz : figures.ns;
		}
	}
	err = paired_set(row, values, values + passes, passes);
	free(values);
	return err;
}

static int describe(const struct job *job, struct row *row)
{
	const struct bench_context *context = &job->context;
	const struct bench *bench = context->bench;

	snprintf(row->per, sizeof(row->per), "%s", bench->per);
	row->follows_core_clock = !(bench->flags & BENCH_WALL_CLOCK);
	row->syscalls_per_op = bench->syscalls_per_op ?: NAN;
	row->control = bench->control;
	row->spread = bench_spread(bench);
	row->floor = bench->flags & BENCH_FLOOR;
	if (bench->placement != PLACE_ALONE)
		row->placement = placement_name(bench->placement);
	if (bench->curve.name)
		row->curve = (struct curve){ .name = bench->curve.name,
					     .unit = bench->curve.unit,
					     .size = bench->curve.size };
	if (job->has_branches) {
		row->kernel_returns = job->branches[BRANCH_RETURN];
		row->kernel_indirect_branches = job->branches[BRANCH_INDIRECT];
	}
	for (int i = 0; job->has_events && i < COUNTER_COUNT; i++) {
		typeof(row->counters.items) counter = list_push(row->counters);

		if (!counter)
			return -ENOMEM;
		counter->name = counter_name(i);
		counter->value = job->events[i];
	}
	if (list_add(row->cpus, context->cpu))
		return -ENOMEM;
	return context->peer_cpu < 0 ? 0 : list_add(row->cpus, context->peer_cpu);
}

int job_add_row(const struct job *job, const struct job *baseline, double ticks_per_ns,
		struct result *result)
{
	struct row *row = result_add_row(result, job->context.bench->id, job->arm->name);
	int err;

	if (!row || describe(job, row))
		return -ENOMEM;
	if (job->status != ROW_OK)
		return row_set_status(row, job->status, job->reason);
	err = set_figures(job, ticks_per_ns, row) ?: judge(job, row);
	if (err || !row_has_value(row))
		return err;
	set_sampling(job, ticks_per_ns, row);
	row->round_trip_ns = round_trip_ticks(job) / ticks_per_ns;
	if (row->rounds_cycles)
		err = core_ghz(job, ticks_per_ns, &row->core_ghz);
	if (!err && baseline && baseline->status == ROW_OK)
		err = set_difference(job, baseline, ticks_per_ns, row->core_ghz, row);
	return err;
}
