/* SPDX-License-Identifier: GPL-2.0-only */
/* Long runs of one instruction, whose cost is known. */
#ifndef SPECTOLL_ARCH_X86_BLOCKS_H
#define SPECTOLL_ARCH_X86_BLOCKS_H

#include "arch/x86/tsc.h"

/* Register to register: newer cores fold the addition of an immediate away. */
#define BLOCK_ADD "add %2, %1"
#define BLOCK_MULTIPLY "imul %2, %1"
#define BLOCK_MULTIPLY_CYCLES 3
/* Four bytes each: one-byte NOPs overflow Intel's uop cache, and then time the decoders. */
#define BLOCK_NOP ".byte 0x0f, 0x1f, 0x40, 0x00"

/* clang-format off */
/* Runs that many blocks. Each add or multiply depends on the one before. */
#define BLOCKS_RUN(blocks, length, instruction)                                             \
	do {                                                                                \
		uint64_t left_ = (blocks);                                                  \
		int sum_ = 1, step_ = 1;                                                    \
                                                                                            \
		X86_ASM(".p2align 6\n1:\n.rept %c3\n" instruction "\n.endr\ndec %0\njnz 1b" \
			: "+r"(left_), "+r"(sum_), "+r"(step_)                              \
			: "i"(length));                                                     \
	} while (0)
/* clang-format on */

#define BLOCKS_TICKS(blocks, length, instruction)        \
	({                                               \
		uint64_t start_ = tsc_read();            \
                                                         \
		BLOCKS_RUN(blocks, length, instruction); \
		(double)(tsc_read() - start_);           \
	})

#endif
