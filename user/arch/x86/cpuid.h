/* SPDX-License-Identifier: GPL-2.0-only */
/* What the CPU says about itself. */
#ifndef SPECTOLL_ARCH_X86_CPUID_H
#define SPECTOLL_ARCH_X86_CPUID_H

#include <stdbool.h>
#include <stdint.h>

struct cpuid_leaf {
	uint32_t eax, ebx, ecx, edx;
};

/* Sub-leaf 0. All zero on other architectures. */
struct cpuid_leaf cpuid_read(uint32_t leaf);

bool cpuid_has_rdrand(void);
/* Whether the kernel has left it on, too: without the GDS microcode it can turn AVX off. */
bool cpuid_has_avx2(void);

#endif
