// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/loops.h"
#include "arch/x86/tsc.h"

#define JUMP_BYTES 16

static const int32_t table[64] __attribute__((aligned(64)));
static const int32_t indices[8] = { 0, 9, 18, 27, 36, 45, 54, 63 };

/* A gather merges into its destination, so clear that: a chain would time its latency instead. */
void x86_gather_loop(uint64_t ops)
{
	X86_ASM("vmovdqu %[indices], %%ymm1\n"
		".p2align 6\n"
		"1: vpcmpeqd %%ymm2, %%ymm2, %%ymm2\n"
		"vpxor %%xmm0, %%xmm0, %%xmm0\n"
		"vpgatherdd %%ymm2, (%[table], %%ymm1, 4), %%ymm0\n"
		"dec %[left]\n"
		"jnz 1b\n"
		"vzeroupper"
		: [left] "+&r"(ops)
		: [table] "r"(table), [indices] "m"(indices)
		: "xmm0", "xmm1", "xmm2", "memory");
}

void x86_scalar_loads_loop(uint64_t ops)
{
	X86_ASM(".p2align 6\n"
		"1: .irp index, 0, 9, 18, 27, 36, 45, 54, 63\n"
		"mov 4 * \\index(%[table]), %%eax\n"
		".endr\n"
		"dec %[left]\n"
		"jnz 1b"
		: [left] "+&r"(ops)
		: [table] "r"(table)
		: "rax", "memory");
}

void x86_rdrand_loop(uint64_t ops)
{
	X86_ASM(".p2align 6\n"
		"1: rdrand %%rax\n"
		"dec %[left]\n"
		"jnz 1b"
		: [left] "+r"(ops)
		:
		: "rax");
}

/* The load and the store never meet, so that no forwarding or mis-speculation comes into it. */
static struct {
	_Alignas(64) uint64_t zero;
	_Alignas(64) uint64_t stored;
} cells;

/*
 * A load feeds four multiplies, which feed a store. If the next load must wait for that store's
 * address, the iterations form one chain; otherwise they overlap.
 *
 * It must stay unrolled. With a branch in so short a loop, the front end sets the pace, and
 * settles on one of several levels, up to 15% apart, by where the code and the data lie.
 */
/* clang-format off */
#define STORE_LOOP(ops, store)                                          \
	X86_ASM(".p2align 6\n"                                          \
		"1: .rept %c[unroll]\n"                                 \
		"mov (%[zero]), %%rax\n"                                \
		".rept 4\n imul %%rax, %%rax\n .endr\n" store "\n"      \
		".endr\n"                                               \
		"sub %[unroll], %[left]\n"                              \
		"ja 1b"                                                 \
		: [left] "+&r"(ops)                                     \
		: [zero] "r"(&cells.zero), [stored] "r"(&cells.stored), \
		  [unroll] "i"(X86_STORE_UNROLL)                        \
		: "rax", "memory")
/* clang-format on */

void x86_late_store_loop(uint64_t ops)
{
	STORE_LOOP(ops, "mov %[left], (%[stored], %%rax)");
}

void x86_early_store_loop(uint64_t ops)
{
	STORE_LOOP(ops, "mov %%rax, (%[stored])");
}

/*
 * Enters a chain of jumps that far from its end. Each has one target and is a site of its own.
 * The padding must stay: with no prediction a CPU runs straight on, and would be right.
 */
uint64_t x86_jumps_ticks(uint64_t count)
{
	uint64_t start = tsc_read();

	X86_ASM("lea 1f(%%rip), %%rax\n"
		"sub %[bytes], %%rax\n"
		"notrack jmp *%%rax\n"
		".balign 64, 0xcc\n"
		".rept %c[most]\n"
		"add %[step], %%rax\n"
		"notrack jmp *%%rax\n"
		".balign %c[step], 0xcc\n"
		".endr\n"
		"1:"
		:
		: [bytes] "r"((count - 1) * JUMP_BYTES), [most] "i"(X86_MAX_JUMPS - 1),
		  [step] "i"(JUMP_BYTES)
		: "rax");
	return tsc_read() - start;
}
