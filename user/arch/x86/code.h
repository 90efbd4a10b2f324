/* SPDX-License-Identifier: GPL-2.0-only */
/* Machine code that is put together at run time, from the pieces in pieces.S. */
#ifndef SPECTOLL_ARCH_X86_CODE_H
#define SPECTOLL_ARCH_X86_CODE_H

#include <stddef.h>
#include <stdint.h>

#include "arch/x86/pieces.h"

struct code {
	void *mapping;
	size_t mapped;
	uint8_t *at; /* where the next piece goes */
};

/* Maps room for `size` bytes that start at a multiple of `alignment`, a power of two. */
int code_map(struct code *code, size_t size, size_t alignment);
/* Ends the writing, and lets the code run. */
int code_seal(struct code *code);
void code_unmap(struct code *code);

/* Each of these returns where what it wrote begins. */
uint8_t *code_put(struct code *code, const struct piece *piece);
/* For a piece that ends in a 32-bit operand. */
uint8_t *code_put_with(struct code *code, const struct piece *piece, int32_t operand);
uint8_t *code_put_branch(struct code *code, const struct piece *piece, const uint8_t *target);
/* Fills with traps up to the next address that is `offset` past a multiple of `alignment`. */
void code_align(struct code *code, size_t alignment, size_t offset);

#endif
