/* SPDX-License-Identifier: GPL-2.0-only */
/* Loops whose instructions a compiler must not choose. Each count is 1 or more. */
#ifndef SPECTOLL_ARCH_X86_LOOPS_H
#define SPECTOLL_ARCH_X86_LOOPS_H

#include <stddef.h>
#include <stdint.h>

#include "arch/x86/asm.h"

#define X86_MAX_JUMPS 4096
#define X86_STORE_UNROLL 8

/* Makes the compiler compute a value that nothing else uses. It is no instruction. */
#define KEEP(variable) asm volatile("" : "+r"(variable))

/* Eight cached words, by an AVX2 gather or by plain loads. */
void x86_gather_loop(uint64_t ops);
void x86_scalar_loads_loop(uint64_t ops);
void x86_rdrand_loop(uint64_t ops);
/* A load behind a store whose address, or whose data, comes late; in whole unrolled steps. */
void x86_late_store_loop(uint64_t ops);
void x86_early_store_loop(uint64_t ops);
/* Times that many indirect jumps. */
uint64_t x86_jumps_ticks(uint64_t count);

static inline void x86_pause(void)
{
	X86_ASM("pause");
}

/* Follows a chain of pointers, and returns where it got to. */
static inline void *const *x86_chase(void *const *next, size_t loads)
{
	X86_ASM(".p2align 4\n1: mov (%0), %0\ndec %1\njnz 1b"
		: "+r"(next), "+r"(loads)
		:
		: "memory");
	return next;
}

#endif
