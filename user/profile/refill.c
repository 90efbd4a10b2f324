// SPDX-License-Identifier: GPL-2.0-only
/*
 * Under the arm, every slice that follows another address space starts with a flush and a cold
 * predictor, just as a slice after the flusher does. But an intruder also chills the predictor and
 * the caches by running at all. Held against the control, a flush has less left to destroy than it
 * would have; held against undisturbed slices, it is charged for the intrusion. The two bracket it.
 *
 * A timer lands most often in a long slice, and so before particular programs: each program is
 * therefore averaged alone, and weighted by its true number of slices. The averages are trimmed:
 * a few slices take an interrupt or lose the CPU to the host, and would swamp the rest.
 */
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "profile/refill.h"
#include "stats/stats.h"

#define MIN_SLICES 30
/* A longer slice is likely to be ended by the scheduler, however much work it has done. */
#define MAX_SLICE_NS 500000
#define MIN_COVERAGE 0.8
/* Timed slices that would add up to this many times the CPU time are not the usual ones. */
#define MAX_CPU_FACTOR 1.5
/* Cold caches cost a slice tens of microseconds. Beyond that, the control gave it more work. */
#define MAX_INTRUSION_NS 100000

enum kind {
	UNDISTURBED,
	CONTROL,
	FLUSHED,
	KIND_COUNT
};

struct group {
	double *ns;
	size_t count;
};

/* Over the programs, weighted by their slices. */
struct sums {
	double slices, covered, flushes;
	double ns[KIND_COUNT], variance[KIND_COUNT];
};

static bool can_be_timed(struct group groups[KIND_COUNT])
{
	for (int kind = 0; kind < KIND_COUNT; kind++) {
		if (groups[kind].count < MIN_SLICES)
			return false;
		stats_sort(groups[kind].ns, groups[kind].count);
	}
	return stats_median(groups[FLUSHED].ns, groups[FLUSHED].count) <= MAX_SLICE_NS;
}

static int add_program(const struct program *program, bool cold, struct group groups[KIND_COUNT],
		       struct sums *sums, struct refill *refill)
{
	double slices = program->entries, mean_ns[KIND_COUNT];

	sums->slices += slices;
	sums->flushes += groups[FLUSHED].count;
	if (!can_be_timed(groups))
		return 0;
	sums->covered += slices;
	for (int kind = 0; kind < KIND_COUNT; kind++) {
		double error;

		mean_ns[kind] = stats_trimmed_mean(groups[kind].ns, groups[kind].count, &error);
		sums->ns[kind] += slices * mean_ns[kind];
		sums->variance[kind] += pow(slices * error, 2);
	}
	return list_add(refill->programs,
			(struct refill_program){
				.name = keepf("%.*s", (int)sizeof(program->name), program->name),
				.after_stranger = cold,
				.slices = slices,
				.undisturbed_ns = mean_ns[UNDISTURBED],
				.control_ns = mean_ns[CONTROL],
				.flushed_ns = mean_ns[FLUSHED],
			});
}

static struct estimate flushed_less(const struct sums *sums, enum kind base)
{
	double value = (sums->ns[FLUSHED] - sums->ns[base]) / sums->covered;
	double error = stats_t_quantile(0.975, stats_trimmed_count(MIN_SLICES) - 1) *
		       sqrt(sums->variance[FLUSHED] + sums->variance[base]) / sums->covered;

	return (struct estimate){ value, value - error, value + error };
}

static bool samples_are_usual(const struct sums *sums, double cpu_ns)
{
	return sums->ns[UNDISTURBED] <= MAX_CPU_FACTOR * cpu_ns &&
	       sums->ns[CONTROL] - sums->ns[UNDISTURBED] <= MAX_INTRUSION_NS * sums->covered;
}

static void conclude(const struct sums *sums, double cpu_ns, struct refill *refill)
{
	refill->flushes = sums->flushes;
	refill->coverage = sums->slices ? sums->covered / sums->slices : 0;
	if (refill->coverage < MIN_COVERAGE) {
		refill->reason =
			reason_of(REASON_FEW_ROUNDS,
				  "too few short slices followed a change of address space");
	} else if (!samples_are_usual(sums, cpu_ns)) {
		refill->reason = reason_of(REASON_NOISE,
					   "the slices sampled are longer than the usual ones, "
					   "as when a server batches");
	} else {
		struct estimate least = flushed_less(sums, CONTROL);
		struct estimate most = flushed_less(sums, UNDISTURBED);

		refill->low_ns = fmin(least.low, most.low);
		refill->high_ns = fmax(least.high, most.high);
	}
}

static enum kind kind_of(const struct slice *slice)
{
	if (slice->intruder == ROLE_FLUSHER)
		return FLUSHED;
	return slice->intruder == ROLE_CONTROL ? CONTROL : UNDISTURBED;
}

int refill_record(struct tracer *tracer, double cpu_ns, struct refill *refill)
{
	struct group groups[PROGRAM_SLOTS][KIND_COUNT] = { 0 };
	struct sums sums = { 0 };
	struct slice slice;
	int err = 0;

	for (int i = 0; !err && i < MAX_SLICES && tracer_next_slice(tracer, &slice); i++) {
		struct group *group = &groups[slice.program % PROGRAM_SLOTS][kind_of(&slice)];
		double *ns = array_push(group->ns, group->count);

		if (ns)
			*ns = slice.ns;
		else
			err = -ENOMEM;
	}
	for (int i = 0; i < PROGRAM_SLOTS; i++) {
		err = err   ?:
			      add_program(&tracer_programs(tracer)[i], i % 2, groups[i], &sums,
					  refill);
		for (int kind = 0; kind < KIND_COUNT; kind++)
			free(groups[i][kind].ns);
	}
	conclude(&sums, cpu_ns, refill);
	return err;
}
