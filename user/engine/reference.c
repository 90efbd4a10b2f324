// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <sched.h>

#include "arch/x86/blocks.h"
#include "base/clock.h"
#include "engine/reference.h"

#define BLOCK 250
/* Each about 7 us, since some TSCs advance only in steps of 10 ns. */
#define CHAIN_BLOCKS 80
#define NOP_BLOCKS 320
#define CONTENTION_SECONDS 0.004

/* What a pair of stamps adds to the span between them. */
static double stamp_ticks(void)
{
	static double least = INFINITY;

	if (isfinite(least))
		return least;
	for (int attempt = 0; attempt < 5; attempt++) {
		uint64_t start = tsc_read(), end = start;

		for (int i = 0; i < 100; i++)
			end = tsc_read();
		least = fmin(least, (end - start) / 100.0);
	}
	return least;
}

/* The first pass brings the code back into the caches that the benchmark took over. */
#define TICKS_EACH(name, instruction)                                             \
	static __attribute__((noinline)) double name##_ticks(long blocks)         \
	{                                                                         \
		return BLOCKS_TICKS(blocks, BLOCK, instruction);                  \
	}                                                                         \
	static double name##_each(long blocks)                                    \
	{                                                                         \
		name##_ticks(2);                                                  \
		return (name##_ticks(blocks) - stamp_ticks()) / (blocks * BLOCK); \
	}

TICKS_EACH(add, BLOCK_ADD)
TICKS_EACH(multiply, BLOCK_MULTIPLY)
TICKS_EACH(nop, BLOCK_NOP)

struct reference reference_take(void)
{
	double ticks_per_cycle = add_each(CHAIN_BLOCKS);

	return (struct reference){ ticks_per_cycle, ticks_per_cycle / nop_each(NOP_BLOCKS) };
}

bool reference_counts_cycles(void)
{
	/* Noise can spoil an agreement, but hardly makes one. */
	for (int attempt = 0; attempt < 20; attempt++) {
		double cycles = multiply_each(CHAIN_BLOCKS / BLOCK_MULTIPLY_CYCLES) /
				add_each(CHAIN_BLOCKS);

		if (fabs(cycles / BLOCK_MULTIPLY_CYCLES - 1) < 0.02)
			return true;
	}
	return false;
}

bool reference_cpu_is_contended(void)
{
	double start = now_seconds(), used = clock_seconds(CLOCK_THREAD_CPUTIME_ID), elapsed;

	/* Longer than a time slice, since a yield alone need not hand the CPU over. */
	do {
		sched_yield();
		elapsed = now_seconds() - start;
	} while (elapsed < CONTENTION_SECONDS);
	return clock_seconds(CLOCK_THREAD_CPUTIME_ID) - used < 0.8 * elapsed;
}
