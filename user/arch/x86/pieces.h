/* SPDX-License-Identifier: GPL-2.0-only */
/* The pieces of machine code in pieces.S, and the data that they work on. */
#ifndef SPECTOLL_ARCH_X86_PIECES_H
#define SPECTOLL_ARCH_X86_PIECES_H

/* Offsets in the object that each function of a call tree is given. */
#define OBJECT_LINK 0 /* another object */
#define OBJECT_OPERATIONS 8 /* the table of functions */
#define OBJECT_FLAGS 16 /* zero */
#define OBJECT_USES 24
#define OBJECT_KEY 32
#define OBJECT_HASH 40

/* Zen 3 and 4 mistake an address for the one with bits 2, 8, 14 and 20 flipped. */
#define ALIAS_DISTANCE 0x104104
#define ALIAS_ALIGNMENT 0x200000
#define ALIAS_LOOP 64 /* where loop(count) begins in piece_alias_loop */

/* clang-format off */
#define X86_PIECES(X)									\
	X(call) X(jump) X(bare_ret) X(padded_ret) X(depth_call)				\
	X(safe_ret) X(depth_ret) X(redirect) X(indirect_jump)				\
	X(indirect_call) X(fenced_call) X(load_operation)				\
	X(walker) X(walker_end) X(entry) X(save) X(restore) X(pass_object) X(check_result) \
	X(work_follow) X(work_count) X(work_hash) X(work_skip)				\
	X(alias_loop) X(alias_safe_ret)
/* clang-format on */

#ifndef __ASSEMBLER__

#include <stdint.h>

struct piece {
	uint8_t size;
	uint8_t bytes[];
};

#define DECLARE_PIECE(name) extern const struct piece piece_##name;
X86_PIECES(DECLARE_PIECE)

#endif

#endif
