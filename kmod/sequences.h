/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Replicas of the instruction sequences that mitigations run, for ring 0 and ring 3 alike.
 *
 * In a .S file, the macro SPECTOLL_DEFINE_SEQUENCES emits `void spectoll_seq_S(ops)` for each S of
 * SPECTOLL_SEQUENCES, and spectoll_seq_empty(), the same loop around nothing. In C, this header
 * declares them.
 *
 * From call_direct to its_thunk, one operation is a whole call and return, so what a thunk adds is
 * its row less call_direct (return thunks, call depth) or call_indirect (retpolines, ITS).
 */
#ifndef SPECTOLL_SEQUENCES_H
#define SPECTOLL_SEQUENCES_H

/* clang-format off */

/* X(name, what one operation is, summary) */
#define SPECTOLL_SEQUENCES(X)								\
	X(verw, "clear", "VERW with a memory operand")					\
	X(lfence, "fence", "LFENCE")							\
	X(bhb_clear, "clear", "The loop that clears the branch history")		\
	X(rsb_fill, "fill", "Filling 32 slots of the return stack buffer")		\
	X(call_direct, "call", "A direct call and a bare return")			\
	X(call_indirect, "call", "A bare indirect call and a bare return")		\
	X(retpoline, "call", "An indirect call through a retpoline")			\
	X(retpoline_lfence, "call", "An indirect call behind an LFENCE")		\
	X(return_thunk, "call", "A direct call that returns through Retbleed's thunk")	\
	X(safe_ret, "call", "A direct call that returns through SRSO's safe RET")	\
	X(call_depth, "call", "A direct call and return with call depth accounting")	\
	X(rsb_stuff, "call", "A return at call depth zero, which stuffs 16 slots")	\
	X(its_thunk, "call", "An indirect call through an aligned ITS thunk")		\
	X(div0, "division", "The dummy division that clears Zen 1's divider")

#ifndef __ASSEMBLER__

#define SPECTOLL_DECLARE_SEQUENCE(name, per, summary) void spectoll_seq_##name(unsigned long ops);
SPECTOLL_SEQUENCES(SPECTOLL_DECLARE_SEQUENCE)
void spectoll_seq_empty(unsigned long ops);

#else /* __ASSEMBLER__ */

#ifdef __KERNEL__
#include "compat.h"
#include <asm/frame.h>
#else
#define SYM_FUNC_START(name) .globl name; .type name, @function; name:
#define SYM_FUNC_END(name) .size name, . - name
#define RET ret
#define ANNOTATE_INTRA_FUNCTION_CALL
#define ANNOTATE_RETPOLINE_SAFE
#define ANNOTATE_UNRET_SAFE
#define UNWIND_HINT_FUNC
#define FRAME_BEGIN
#define FRAME_END
#endif

/*
 * Every callee is a label inside its caller. The module loader rewrites calls between functions,
 * and would turn a replica into whatever this boot uses.
 */
.macro SEQ_PUSH_CALL target
	ANNOTATE_INTRA_FUNCTION_CALL
	call	\target
.endm

/* objtool takes such a call for a jump, so tell it that control comes back. */
.macro SEQ_CALL target
	SEQ_PUSH_CALL \target
	UNWIND_HINT_FUNC
.endm

/* In the upper half of a cache line, where ITS does not apply to its branches. */
.macro SEQ_CALLEE label
	.balign	64, 0xcc
	.skip	32, 0xcc
\label:
	UNWIND_HINT_FUNC
.endm

.macro SEQ_BARE_RET
	ANNOTATE_UNRET_SAFE
	ret
	int3
.endm

/* The loader seals an ENDBR only at a function's start, so this one stays. Without IBT, a NOP. */
.macro SEQ_ENDBR
	.byte	0xf3, 0x0f, 0x1e, 0xfa
.endm

.macro SEQ_LEAF label
	SEQ_CALLEE \label
	SEQ_ENDBR
	SEQ_BARE_RET
.endm

/* The register form of VERW is 20 times cheaper, and clears nothing. */
.macro SEQ_VERW
	verw	spectoll_verw_selector(%rip)
.endm

/* Clobbers RAX, RCX and RDX. */
.macro SEQ_DIV0
	xor	%eax, %eax
	xor	%edx, %edx
	mov	$1, %ecx
	div	%ecx
.endm

/* Calls that never return, each leaving a trap in the return stack buffer. */
.macro SEQ_RSB_SLOTS count
	.rept	\count
	SEQ_PUSH_CALL 1f
	int3
1:
	.endr
	add	$(8 * \count), %rsp
.endm

/* Clobbers RAX. */
.macro SEQ_RSB_FILL
	mov	$16, %eax
.Lpair\@:
	SEQ_RSB_SLOTS 2
	dec	%eax
	jnz	.Lpair\@
	lfence
.endm

/*
 * Five nested calls of five rounds, two taken branches a round. The calls must stay calls: the
 * cost is in unwinding them after the history has gone. Each return is the macro `return`.
 * Clobbers RAX and RCX.
 */
.macro SEQ_BHB_CLEAR return=SEQ_BARE_RET
	mov	$5, %ecx
	SEQ_CALL .Ldeeper\@
	jmp	.Lcleared\@
	SEQ_CALLEE .Ldeeper\@
	SEQ_CALL .Lrounds\@
	\return
	SEQ_CALLEE .Lrounds\@
	mov	$5, %eax
.Lround\@:
	jmp	.Lhop\@
	nop
.Lhop\@:
	sub	$1, %eax
	jnz	.Lround\@
	sub	$1, %ecx
	jnz	.Ldeeper\@
	\return
.Lcleared\@:
	lfence
.endm

/*
 * A loop of RDI operations is SEQ_BEGIN, set-up, SEQ_LOOP, body, SEQ_NEXT, callees, SEQ_END. One
 * that makes a real call needs a frame on frame-pointer kernels; one with SEQ_CALL must have none.
 */
.macro SEQ_BEGIN name, frame=0
	.balign	64, 0xcc
SYM_FUNC_START(spectoll_seq_\name)
	.if \frame
	FRAME_BEGIN
	.endif
	test	%rdi, %rdi
	jz	.Ldone_\name
.endm

/* Over the padding, whose length differs from one loop to the next. */
.macro SEQ_LOOP name
	jmp	.Lloop_\name
	.balign	64, 0xcc
.Lloop_\name:
.endm

.macro SEQ_NEXT name, frame=0
	dec	%rdi
	jnz	.Lloop_\name
.Ldone_\name:
	.if \frame
	FRAME_END
	.endif
	RET
.endm

.macro SEQ_END name
SYM_FUNC_END(spectoll_seq_\name)
.endm

/* A loop around one statement. */
.macro SEQ_SIMPLE name, body:vararg
	SEQ_BEGIN \name
	SEQ_LOOP \name
	\body
	SEQ_NEXT \name
	SEQ_END \name
.endm

/* A loop that calls the code after this macro, with a leaf's address in RSI. SEQ_END closes it. */
.macro SEQ_CALLER name
	SEQ_BEGIN \name
	lea	.Lleaf_\name(%rip), %rsi
	SEQ_LOOP \name
	SEQ_CALL .Lcallee_\name
	SEQ_NEXT \name
	SEQ_LEAF .Lleaf_\name
	SEQ_CALLEE .Lcallee_\name
.endm

/* A loop around a bare indirect call, with a statement before it. */
.macro SEQ_INDIRECT name, before:vararg
	SEQ_BEGIN \name, frame=1
	lea	.Lleaf_\name(%rip), %rsi
	SEQ_LOOP \name
	\before
	ANNOTATE_RETPOLINE_SAFE
	call	*%rsi
	SEQ_NEXT \name, frame=1
	SEQ_LEAF .Lleaf_\name
	SEQ_END \name
.endm

.macro SPECTOLL_DEFINE_SEQUENCES
	.pushsection .rodata
	.balign	64
	.globl	spectoll_verw_selector
spectoll_verw_selector:
	.word	0x2b			/* the user data segment: writable from both rings */
	.popsection

	.pushsection .data
	.balign	64
.Lcall_depth:
	.quad	-1			/* deep enough that the accounting never reaches zero */
	.balign	64
	.popsection

#ifndef __KERNEL__
	/* No CET note goes with this one: a shadow stack would refuse the thunks. */
	.pushsection .note.GNU-stack, "", @progbits
	.popsection
#endif

	.text
	SEQ_SIMPLE empty
	SEQ_SIMPLE verw, SEQ_VERW
	SEQ_SIMPLE lfence, lfence
	SEQ_SIMPLE rsb_fill, SEQ_RSB_FILL
	SEQ_SIMPLE div0, SEQ_DIV0

	/* The kernel calls its loop as a function, too. */
	SEQ_CALLER bhb_clear
	SEQ_BHB_CLEAR
	SEQ_BARE_RET
	SEQ_END bhb_clear

	SEQ_CALLER call_direct
	SEQ_ENDBR
	SEQ_BARE_RET
	SEQ_END call_direct

	SEQ_INDIRECT call_indirect

	/* No thunk: the loader puts the fence and a plain call in place of the call to one. */
	SEQ_INDIRECT retpoline_lfence, lfence

	/* The return is predicted into the trap, and really goes to the leaf. */
	SEQ_CALLER retpoline
	SEQ_PUSH_CALL .Lredirect
	int3
.Lredirect:
	mov	%rsi, (%rsp)
	UNWIND_HINT_FUNC
	SEQ_BARE_RET
	SEQ_END retpoline

	SEQ_CALLER its_thunk
	ANNOTATE_RETPOLINE_SAFE
	jmp	*%rsi
	int3
	SEQ_END its_thunk

	SEQ_CALLER return_thunk
	SEQ_ENDBR
	jmp	.Lshared_return
	.balign	64, 0xcc
.Lshared_return:
	SEQ_BARE_RET
	SEQ_END return_thunk

	/* The extra call's address is dropped, so the return always mispredicts into the trap. */
	SEQ_CALLER safe_ret
	SEQ_ENDBR
	jmp	.Lsafe_thunk
	.balign	64, 0xcc
.Lsafe_thunk:
	SEQ_PUSH_CALL .Lsafe_return
	int3
	.balign	64, 0xcc
.Lsafe_return:
	lea	8(%rsp), %rsp
	SEQ_BARE_RET
	SEQ_END safe_ret

	SEQ_CALLER call_depth
	sarq	$5, .Lcall_depth(%rip)
	SEQ_ENDBR
	jmp	.Ldepth_thunk
	.balign	64, 0xcc
.Ldepth_thunk:
	shlq	$5, .Lcall_depth(%rip)
	jz	.Ldepth_zero
	SEQ_BARE_RET
.Ldepth_zero:
	movq	$-1, .Lcall_depth(%rip)
	SEQ_BARE_RET
	SEQ_END call_depth

	SEQ_CALLER rsb_stuff
	SEQ_ENDBR
	jmp	.Lstuff_thunk
	.balign	64, 0xcc
.Lstuff_thunk:
	SEQ_RSB_SLOTS 16
	movq	$-1, .Lcall_depth(%rip)
	SEQ_BARE_RET
	SEQ_END rsb_stuff
.endm

#endif /* __ASSEMBLER__ */

/* clang-format on */

#endif
