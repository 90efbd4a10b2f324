/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Replicas of the kernel's return thunks, as assembler macros. Each begins a cache line and runs at
 * any address. Call depth tracking keeps its word at (%r8).
 */

/* Fills up to `offset` bytes after the label `from`. */
.macro PAD_TO from, offset
	.org	\from + \offset, 0xcc
.endm

.macro BARE_RET
	ret
	int3
.endm

/* Drops the address of its own call, so the RET is always mispredicted into the trap. */
.macro SAFE_RET
.Lthunk\@:
	call	.Lreturn\@
	ud2
	PAD_TO	.Lthunk\@, 64
.Lreturn\@:
	lea	8(%rsp), %rsp
	BARE_RET
.endm

.macro DEPTH_CALL
	sarq	$5, (%r8)
.endm

.macro DEPTH_RET
	shlq	$5, (%r8)
	jz	.Lstuff\@
	BARE_RET
.Lstuff\@:
	.rept	16
	call	1f
	int3
1:
	.endr
	add	$(16 * 8), %rsp
	movq	$-1, (%r8)
	BARE_RET
.endm

/* A retpoline to `target`, up to its return. */
.macro REDIRECT target
	call	.Lredirect\@
	int3
.Lredirect\@:
	mov	\target, (%rsp)
.endm
