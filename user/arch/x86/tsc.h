/* SPDX-License-Identifier: GPL-2.0-only */
/* The time stamp counter and its rate. */
#ifndef SPECTOLL_ARCH_X86_TSC_H
#define SPECTOLL_ARCH_X86_TSC_H

#include <stdint.h>

#include "arch/x86/asm.h"

/* Fenced on both sides, so that nothing moves across it. Not RDTSCP, which some CPUs lack. */
static inline uint64_t tsc_read(void)
{
	uint32_t low, high;

	X86_ASM("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
	return (uint64_t)high << 32 | low;
}

/* Only the low half: joining the two would put work into one span and not into the other. */
static inline uint32_t tsc_read_low(void)
{
	uint32_t low;

	X86_ASM("lfence; rdtsc; mov %%eax, %0; lfence" : "=r"(low) : : "rax", "rdx", "memory");
	return low;
}

/* Measured at the first call, which takes a few milliseconds. */
double tsc_ticks_per_ns(void);
/* Spares a new process that wait. */
void tsc_adopt_rate(double ticks_per_ns);

#endif
