// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/asm.h"
#include "arch/x86/cpuid.h"

#define FEATURES_LEAF 1
#define FEATURES_ECX_RDRAND (1u << 30)

struct cpuid_leaf cpuid_read(uint32_t leaf)
{
	struct cpuid_leaf out = { 0 };

	if (ARCH_IS_X86_64)
		X86_ASM("cpuid"
			: "=a"(out.eax), "=b"(out.ebx), "=c"(out.ecx), "=d"(out.edx)
			: "a"(leaf), "c"(0));
	return out;
}

bool cpuid_has_rdrand(void)
{
	return cpuid_read(FEATURES_LEAF).ecx & FEATURES_ECX_RDRAND;
}

bool cpuid_has_avx2(void)
{
#ifdef __x86_64__
	return __builtin_cpu_supports("avx2");
#else
	return false;
#endif
}
