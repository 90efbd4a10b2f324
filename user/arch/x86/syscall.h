/* SPDX-License-Identifier: GPL-2.0-only */
/* System calls, inline: a return from libc's wrapper mispredicts if the kernel upsets the RSB. */
#ifndef SPECTOLL_ARCH_X86_SYSCALL_H
#define SPECTOLL_ARCH_X86_SYSCALL_H

#include "arch/x86/asm.h"

#define IA32_GETPPID 64

/* Each returns what the kernel did: a negative errno on failure. */
static inline long bare_syscall0(long number)
{
	X86_ASM("syscall" : "+a"(number) : : "rcx", "r11", "memory");
	return number;
}

static inline long bare_syscall2(long number, long first, long second)
{
	X86_ASM("syscall"
		: "+a"(number)
		: "D"(first), "S"(second), "d"(0L)
		: "rcx", "r11", "memory");
	return number;
}

static inline int int80_getppid(void)
{
	int result = IA32_GETPPID;

	/* Old kernels clear r8 to r11 on this path. */
	X86_ASM("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
	return result;
}

#endif
