/* SPDX-License-Identifier: GPL-2.0-only */
/* Lets the program build on any architecture, where it reads results and measures nothing. */
#ifndef SPECTOLL_ARCH_X86_ASM_H
#define SPECTOLL_ARCH_X86_ASM_H

#include <stdbool.h>

#ifdef __x86_64__
#define ARCH_IS_X86_64 true
#define X86_ASM(...) asm volatile(__VA_ARGS__)
#else
#define ARCH_IS_X86_64 false
#define X86_ASM(...) __builtin_trap()
/* What only the assembly uses. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-const-variable"
#endif

#endif
