/* SPDX-License-Identifier: GPL-2.0-only */
	.text
	.globl known_branches
known_branches:
#ifdef __x86_64__
	lea known_return(%rip), %rax
	lea 3f(%rip), %rdx
1:	call known_return
	call known_return
	call *%rax
	/* A call with no return, as in safe RET: a counter of calls must fail the test. */
	call 2f
	int3
2:	add $8, %rsp
	jmp *%rdx
	int3
3:	dec %edi
	jnz 1b
	ret
known_return:
	ret
#endif

	.section .note.GNU-stack, "", %progbits
