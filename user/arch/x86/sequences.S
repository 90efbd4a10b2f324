/* SPDX-License-Identifier: GPL-2.0-only */
/* The module's sequences, byte for byte, for ring 3. */
#include "sequences.h"

#ifdef __x86_64__
	SPECTOLL_DEFINE_SEQUENCES
#else
/* Names for the linker. Nothing calls them here. */
#define NAME_ONLY(name, per, summary) .globl spectoll_seq_##name; spectoll_seq_##name:;
	SPECTOLL_SEQUENCES(NAME_ONLY)
	NAME_ONLY(empty, "", "")
	.section .note.GNU-stack, "", %progbits
#endif
