// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <sched.h>

#include "arch/x86/tsc.h"
#include "base/clock.h"
#include "engine/reference.h"

#define BLOCK 250
/* Each about 7 us, since some TSCs advance only in steps of 10 ns. */
#define CHAIN_BLOCKS 80
#define NOP_BLOCKS 320
#define MULTIPLY_CYCLES 3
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
#define TICKS_EACH(name, instruction)                                                            \
	static __attribute__((noinline)) uint64_t name##_ticks(long blocks)                      \
	{                                                                                        \
		uint64_t start = tsc_read();                                                     \
		int sum = 1, step = 1;                                                           \
                                                                                                 \
		asm volatile(".p2align 6\n1:\n.rept %c3\n" instruction "\n.endr\ndec %0\njnz 1b" \
			     : "+r"(blocks), "+r"(sum), "+r"(step)                               \
			     : "i"(BLOCK));                                                      \
		return tsc_read() - start;                                                       \
	}                                                                                        \
	static double name##_each(long blocks)                                                   \
	{                                                                                        \
		name##_ticks(2);                                                                 \
		return (name##_ticks(blocks) - stamp_ticks()) / (blocks * BLOCK);                \
	}

/* Register to register: newer cores fold the addition of an immediate away. */
TICKS_EACH(add, "add %2, %1")
TICKS_EACH(multiply, "imul %2, %1")
/* Four bytes each: one-byte NOPs overflow Intel's uop cache, and then time the decoders. */
TICKS_EACH(nop, ".byte 0x0f, 0x1f, 0x40, 0x00")

struct reference reference_take(void)
{
	double ticks_per_cycle = add_each(CHAIN_BLOCKS);

	return (struct reference){ ticks_per_cycle, ticks_per_cycle / nop_each(NOP_BLOCKS) };
}

bool reference_counts_cycles(void)
{
	/* Noise can spoil an agreement, but hardly makes one. */
	for (int attempt = 0; attempt < 20; attempt++) {
		double cycles =
			multiply_each(CHAIN_BLOCKS / MULTIPLY_CYCLES) / add_each(CHAIN_BLOCKS);

		if (fabs(cycles / MULTIPLY_CYCLES - 1) < 0.02)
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
