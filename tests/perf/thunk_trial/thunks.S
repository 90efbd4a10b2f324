/* SPDX-License-Identifier: GPL-2.0-only */
/* What the compiler's returns and indirect branches go to: safe RET and retpolines, or counters. */

.macro THUNK name, alignment
	.balign	\alignment, 0xcc
	.globl	__x86_\name
	.hidden	__x86_\name
__x86_\name:
.endm

	.text
	.irp reg, rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	THUNK indirect_thunk_\reg, 32
#ifdef COUNTING
	incq	.Lcounts + 8(%rip)
	jmp	*%\reg
#else
	call	1f
	int3
1:	mov	%\reg, (%rsp)
	jmp	__x86_return_thunk
#endif
	.endr

	/* In another section, so that the jumps above get relocations and are patched too. */
	.section .text.return_thunk, "ax"
	THUNK return_thunk, 64
#ifdef COUNTING
	incq	.Lcounts(%rip)
	ret
#else
	call	1f
	ud2
	.balign	64, 0xcc
1:	lea	8(%rsp), %rsp
	ret
#endif
	int3

	.data
	.globl	trial_counts
trial_counts:
.Lcounts:
	.quad	0, 0			/* returns, indirect branches */

	.section .note.GNU-stack, "", @progbits
