/* SPDX-License-Identifier: GPL-2.0-only */
/* Pieces of machine code, kept as data for code.c to copy. Each must run at any address. */
#include "arch/x86/pieces.h"

	.section .note.GNU-stack, "", %progbits
	.section .rodata

#ifndef __x86_64__
#define EMPTY_PIECE(name) .globl piece_##name; piece_##name: .byte 0;
	X86_PIECES(EMPTY_PIECE)
#else
#include "arch/x86/thunks.inc"

.macro BEGIN name
	.globl	piece_\name
piece_\name:
	.byte	.Lend_\name - .L\name
.L\name:
.endm

.macro END name
.Lend_\name:
.endm

.macro PIECE name, body:vararg
	BEGIN	\name
	\body
	END	\name
.endm

/* A site is five bytes in every form, so thunked and plain code have the same layout. */
	PIECE	call, .byte 0xe8, 0, 0, 0, 0
	PIECE	jump, .byte 0xe9, 0, 0, 0, 0
	PIECE	padded_ret, .byte 0xc3, 0xcc, 0xcc, 0xcc, 0xcc

	BEGIN	indirect_call
	call	*%rax
	nopl	(%rax)
	END	indirect_call

	BEGIN	fenced_call
	lfence
	call	*%rax
	END	fenced_call

/* The thunks. */
	PIECE	bare_ret, BARE_RET
	PIECE	safe_ret, SAFE_RET
	PIECE	depth_call, DEPTH_CALL
	PIECE	depth_ret, DEPTH_RET
	PIECE	redirect, REDIRECT %rax

	BEGIN	indirect_jump
	jmp	*%rax
	int3
	END	indirect_jump

/* walk(count, object, depth word): the call of a tree's root goes between these two. */
	BEGIN	walker
	mov	%rdi, %r9
	mov	%rdx, %r8
.Lwalk:
	mov	%rsi, %rdi
	END	walker

	BEGIN	walker_end
	dec	%r9
	jnz	.Lwalker_end - 5 - (.Lend_walker - .Lwalk)
	BARE_RET
	END	walker_end

/* A function of a tree gets its object in RDI. Its first instruction is ftrace's NOP. */
	PIECE	entry, .byte 0x0f, 0x1f, 0x44, 0, 0

	BEGIN	save
	push	%rbp
	push	%rbx
	mov	%rdi, %rbx
	xor	%ebp, %ebp
	END	save

	BEGIN	restore
	mov	%ebp, %eax
	pop	%rbx
	pop	%rbp
	END	restore

/* In these two, the last operand is replaced. */
	PIECE	pass_object, lea 0x1000(%rbx), %rdi

	BEGIN	load_operation
	mov	OBJECT_OPERATIONS(%rdi), %rax
	mov	0x1000(%rax), %rax
	END	load_operation

	BEGIN	check_result
	cmp	$-4095, %rax
	jae	1f
	add	%eax, %ebp
1:	mov	%rbx, %rdi
	END	check_result

/* Four kinds of work, of six instructions each. Their branches always go the same way. */
	BEGIN	work_follow
	mov	OBJECT_LINK(%rdi), %rcx
	test	%rcx, %rcx
	jz	1f
	mov	OBJECT_FLAGS(%rcx), %eax
	test	$4, %al
	jnz	1f
1:
	END	work_follow

	BEGIN	work_count
	mov	OBJECT_FLAGS(%rdi), %edx
	mov	OBJECT_KEY(%rdi), %eax
	lea	1(%rax, %rdx), %ecx
	mov	%ecx, OBJECT_USES(%rdi)
	and	$0x100, %edx
	jnz	1f
1:
	END	work_count

	BEGIN	work_hash
	mov	OBJECT_KEY(%rdi), %eax
	mov	%eax, %edx
	shr	$6, %edx
	xor	%edx, %eax
	and	$0xfff, %eax
	mov	%eax, OBJECT_HASH(%rdi)
	END	work_hash

	BEGIN	work_skip
	mov	OBJECT_LINK(%rdi), %rdx
	mov	OBJECT_KEY(%rdi), %ecx
	lea	(%rdx, %rcx, 8), %r10
	mov	OBJECT_FLAGS(%rdi), %eax
	test	%eax, %eax
	jz	1f
	.fill	24, 1, 0xcc
1:
	END	work_skip

/*
 * Untraining on Zen 3 and 4: a routine at a multiple of ALIAS_ALIGNMENT, whose jump evicts the
 * prediction for the safe RET at its alias. A loop of calls to it follows.
 */
	BEGIN	alias_loop
	xchg	%ax, %ax
	lfence
	jmp	.Lalias_loop + ALIAS_DISTANCE + (.Lalias_thunk - .Lalias_safe_ret)
	PAD_TO	.Lalias_loop, ALIAS_LOOP
1:	call	.Lalias_loop
	dec	%rdi
	jnz	1b
	BARE_RET
	END	alias_loop

	BEGIN	alias_safe_ret
	lea	8(%rsp), %rsp
	BARE_RET
.Lalias_thunk:
	call	.Lalias_safe_ret
	ud2
	END	alias_safe_ret
#endif
