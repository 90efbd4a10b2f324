/* SPDX-License-Identifier: GPL-2.0-only */
/* A loop that calls a function directly, written at run time since the function is not ours. */
#ifndef SPECTOLL_ARCH_X86_CALLER_H
#define SPECTOLL_ARCH_X86_CALLER_H

#include <stdint.h>

#define CALLER_BYTES 128
/* The loop counts in it. The function may change any other register. */
#define CALLER_COUNTER "%r15"

/* Each writes code at the start of a cache line, within 2 GiB of the function. */

/* Calls it that many times, 1 or more. */
typedef void caller_loop(unsigned long ops);
caller_loop *caller_write_loop(uint8_t *code, uintptr_t function);

/* Calls it once with this value in the counter, and returns what is there afterwards. */
typedef uint64_t caller_probe(uint64_t counter);
caller_probe *caller_write_probe(uint8_t *code, uintptr_t function);

#endif
