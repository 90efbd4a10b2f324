/* SPDX-License-Identifier: GPL-2.0-only */
#include "native.h"

	SPECTOLL_DEFINE_SEQUENCES

/* A known length, for an instruction-counting emulator to check the timing code against. */
	SEQ_BEGIN nops
	SEQ_LOOP nops
	.fill	1000, 1, 0x90
	SEQ_NEXT nops
	SEQ_END nops

	SEQ_BEGIN stamp
	SEQ_LOOP stamp
	lfence
	rdtsc
	lfence
	SEQ_NEXT stamp
	SEQ_END stamp

/* Taken branches at 128 addresses, so that a predictor barrier has something to forget. */
	SEQ_BEGIN train
	SEQ_LOOP train
	.rept	128
	test	%rdi, %rdi
	jnz	1f
	.fill	11, 1, 0x90
1:
	.endr
	SEQ_NEXT train
	SEQ_END train

/* A real function with the compiler's form of return, so the loader patches it and its call. */
	.balign	64, 0xcc
SYM_FUNC_START_LOCAL(patched_leaf)
	RET
SYM_FUNC_END(patched_leaf)

	SEQ_BEGIN return_patched, frame=1
	SEQ_LOOP return_patched
	call	patched_leaf
	SEQ_NEXT return_patched, frame=1
	SEQ_END return_patched

/* Counts in RBX, since a routine that someone has patched may clobber any scratch register. */
.macro NATIVE_LOOP name, body:vararg
	.balign	64, 0xcc
SYM_FUNC_START(spectoll_seq_native_\name)
	FRAME_BEGIN
	push	%rbx
	mov	%rdi, %rbx
	.balign	64
.Lnative_\name:
	\body
	dec	%rbx
	jnz	.Lnative_\name
	pop	%rbx
	FRAME_END
	RET
SYM_FUNC_END(spectoll_seq_native_\name)
.endm

#ifdef NATIVE_VERW_SELECTOR
	NATIVE_LOOP verw, verw NATIVE_VERW_SELECTOR(%rip)
#endif

#ifdef NATIVE_BHB_CLEAR
	NATIVE_LOOP bhb_clear, call NATIVE_BHB_CLEAR
#endif

#ifdef NATIVE_RSB_FILL
.macro KERNEL_RSB_FILL
	NATIVE_RSB_FILL %rax, RSB_CLEAR_LOOPS, X86_FEATURE_ALWAYS
.endm
	NATIVE_LOOP rsb_fill, KERNEL_RSB_FILL
#endif

#ifdef NATIVE_IBPB
	NATIVE_LOOP ibpb, call NATIVE_IBPB
#endif

#ifdef NATIVE_ALIAS_UNTRAIN_RET
/* native.h says why this must be a jump. */
SYM_FUNC_START(spectoll_alias_untrain_ret)
	jmp	NATIVE_ALIAS_UNTRAIN_RET
SYM_FUNC_END(spectoll_alias_untrain_ret)
#endif

#ifdef NATIVE_UNTRAIN_RET
	NATIVE_LOOP untrain_ret, CALL_NATIVE_UNTRAIN_RET
#endif
