/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Two lengths of the loop that clears the branch history:
 *
 *	spectoll try examples/bhb_clear.S --against seq.bhb_clear
 *
 * Each global function is one variant, and one call of it is one operation. This times them. It
 * says nothing about whether they protect.
 */
.macro CLEAR_BHB name, calls, rounds
	.globl	\name
	/* Where a branch lies in its cache line changes its cost, so give each variant the same. */
	.balign	64, 0xcc
	.skip	32, 0xcc
\name:
	mov	$\calls, %ecx
	call	1f
	jmp	5f
	.balign	64, 0xcc
	.skip	32, 0xcc
1:	call	2f
	ret
	.balign	64, 0xcc
	.skip	32, 0xcc
2:	mov	$\rounds, %eax
3:	jmp	4f
	nop
4:	sub	$1, %eax
	jnz	3b
	sub	$1, %ecx
	jnz	1b
	ret
	int3
5:	lfence
	ret
.endm

	.text
	CLEAR_BHB short_loop, 5, 5	/* for cores before Alder Lake */
	CLEAR_BHB long_loop, 12, 7	/* for the longer history of later ones */
