/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Signals to the census's QEMU plugin, tools/spectoll_lab/census/plugin.c, which has the same
 * numbers. Each is a NOP, so it needs no device and never enters the kernel.
 */
#ifndef SPECTOLL_ARCH_X86_MARKER_H
#define SPECTOLL_ARCH_X86_MARKER_H

#include <stdio.h>

#include "arch/x86/asm.h"

enum marker {
	MARK_TEXT = 0x5ec75000, /* the rest of this page holds text */
	MARK_WANT_PATHS, /* from now on, record each window's path */
	MARK_WANT_TOTALS, /* from now on, add up all that runs in a window */
	MARK_OPEN,
	MARK_OPEN_STAMPED, /* only what lies between the window's first and last RDTSC counts */
	MARK_CLOSE,
	MARK_DISCARD,
	MARK_QUIT,
};

#define MARK(marker) X86_ASM("nopl %c0(%%rax)" : : "i"(marker) : "memory")

/* A line-buffered stream to the plugin. NULL, with errno set, on failure. */
FILE *marker_stream(void);

#endif
