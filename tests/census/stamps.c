// SPDX-License-Identifier: GPL-2.0-only
/* Under -icount the TSC counts instructions: this prints the kernel's for two system calls. */
#include <stdint.h>
#include <stdio.h>

/* The fewest ticks around one instruction, which has `number` in EAX. */
#define FEWEST(instruction, number)                                                         \
	({                                                                                  \
		uint32_t fewest = UINT32_MAX, ticks;                                        \
                                                                                            \
		for (int i = 0; i < 100; i++) {                                             \
			asm volatile("rdtsc; mov %%eax, %%ebx; mov %1, %%eax\n" instruction \
				     "\nrdtsc; sub %%ebx, %%eax"                            \
				     : "=a"(ticks)                                          \
				     : "i"(number)                                          \
				     : "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11");      \
			fewest = ticks < fewest ? ticks : fewest;                           \
		}                                                                           \
		fewest;                                                                     \
	})

int main(void)
{
	uint32_t nothing = FEWEST("nop", 0);

	printf("{\"syscall.getppid\": %u, \"syscall.int80\": %u}\n",
	       FEWEST("syscall", 110) - nothing, FEWEST("int $0x80", 64) - nothing);
	return 0;
}
