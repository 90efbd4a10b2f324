// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kvm.h>
#include <sys/ioctl.h>

#include "arch/x86/asm.h"
#include "arch/x86/real_mode.h"

/* Older Intel CPUs run real mode through a task segment, which must lie outside guest memory. */
#define TASK_SEGMENT_ADDRESS 0xfffbd000UL

/* clang-format off */
#define COUNTED(...)                                                           \
	{                                                                      \
		0x66, 0x8b, 0x36, REAL_MODE_COUNT_ADDRESS & 0xff,              \
			REAL_MODE_COUNT_ADDRESS >> 8, /* 0: mov COUNT, %esi */ \
			0x66, 0x31, 0xc0, /* 1: xor %eax, %eax */              \
			__VA_ARGS__, /* two bytes */                           \
			0x66, 0x4e, /* dec %esi */                             \
			0x75, 0xf7, /* jnz 1b */                               \
			0xf4, /* hlt */                                        \
			0xeb, 0xef /* jmp 0b */                                \
	}
/* clang-format on */
const uint8_t real_mode_cpuid[REAL_MODE_PROGRAM_BYTES] = COUNTED(0x0f, 0xa2);
const uint8_t real_mode_nop[REAL_MODE_PROGRAM_BYTES] = COUNTED(0x66, 0x90);
const uint8_t real_mode_out[REAL_MODE_PROGRAM_BYTES] = { 0xe6, 0x10, /* 0: out %al, $0x10 */
							 0xeb, 0xfc /* jmp 0b */ };

int real_mode_prepare_vm(int vm_fd)
{
	return ioctl(vm_fd, KVM_SET_TSS_ADDR, TASK_SEGMENT_ADDRESS);
}

int real_mode_start_at_zero(int vcpu_fd)
{
#ifdef __x86_64__
	struct kvm_regs registers = { .rflags = 2 };
	struct kvm_sregs segments;

	if (ioctl(vcpu_fd, KVM_GET_SREGS, &segments))
		return -1;
	segments.cs.base = 0;
	segments.cs.selector = 0;
	return ioctl(vcpu_fd, KVM_SET_SREGS, &segments) || ioctl(vcpu_fd, KVM_SET_REGS, &registers);
#else
	__builtin_trap();
#endif
}
