/* SPDX-License-Identifier: GPL-2.0-only */
#include "arch/x86/thunk_loops.h"
#include "sequences.h"

	.section .note.GNU-stack, "", %progbits
	.text

#ifndef __x86_64__
#define NAME_ONLY(name) .globl name; name:;
#define SEQUENCE_NAME(name, per, summary) NAME_ONLY(spectoll_seq_##name)
#define REPLICA_NAMES(thunk) NAME_ONLY(bpf_replica_few_##thunk) NAME_ONLY(bpf_replica_many_##thunk)
	THUNK_SEQUENCES(SEQUENCE_NAME)
	BPF_REPLICAS(REPLICA_NAMES)
#else
#include "arch/x86/thunks.inc"

.macro THUNK name, body
	.balign	64, 0xcc
.L\name:
	\body
.endm

	THUNK	return_thunk, BARE_RET
	THUNK	safe_ret, SAFE_RET
	THUNK	call_depth, DEPTH_RET

.macro RETURN_THROUGH thunk
	.ifc \thunk, bare
	BARE_RET
	.else
	jmp	.L\thunk
	.endif
.endm

/* Call depth tracking's word, as the kernel sets it on entry. */
.macro RESET_DEPTH
	lea	.Ldepth(%rip), %r8
	movq	$0, (%r8)
	btsq	$63, (%r8)
.endm

.macro RETPOLINE_THROUGH thunk
	SEQ_BEGIN retpoline_\thunk
	lea	.Lleaf\@(%rip), %rsi
	SEQ_LOOP retpoline_\thunk
	call	.Lretpoline\@
	SEQ_NEXT retpoline_\thunk
	SEQ_CALLEE .Lleaf\@
	SEQ_ENDBR
	RETURN_THROUGH \thunk
	SEQ_CALLEE .Lretpoline\@
	REDIRECT %rsi
	RETURN_THROUGH \thunk
	SEQ_END retpoline_\thunk
.endm

	RETPOLINE_THROUGH return_thunk
	RETPOLINE_THROUGH safe_ret

.macro RETURN_WITH_DEPTH
	RETURN_THROUGH call_depth
.endm

/*
 * The kernel does not account for the six calls inside its routine. So the depth that a system call
 * starts with runs out in there, and the return stack buffer is stuffed once.
 */
	SEQ_BEGIN bhb_clear_call_depth
	lea	.Ldepth(%rip), %r8
	movabs	$(1 << 63), %rsi
	SEQ_LOOP bhb_clear_call_depth
	mov	%rsi, (%r8)
	call	.Lbhb_clear
	SEQ_NEXT bhb_clear_call_depth
	SEQ_CALLEE .Lbhb_clear
	DEPTH_CALL
	SEQ_BHB_CLEAR RETURN_WITH_DEPTH
	RETURN_WITH_DEPTH
	SEQ_END bhb_clear_call_depth

/*
 * Untraining first runs the bytes of the thunk's RET as the operand of another instruction, which
 * makes the CPU forget a branch there, and then returns through that thunk. The RET or the
 * instruction before it must begin a cache line.
 */
	SEQ_CALLER untrain_ret
	jmp	.Lhide_ret
	.balign	64, 0xcc
	.skip	63, 0xcc
.Lhide_ret:
	.byte	0xf6			/* TEST of BL with one byte */
.Lhidden_ret:
	BARE_RET
	lfence
	jmp	.Lhidden_ret
	SEQ_END untrain_ret

	SEQ_CALLER untrain_ret_srso
	jmp	.Lhide_safe_ret
	.balign	64, 0xcc
	.skip	62, 0xcc
.Lhide_safe_ret:
	.byte	0x48, 0xb8		/* MOV of eight bytes to RAX */
.Lhidden_safe_ret:
	lea	8(%rsp), %rsp
	ret
	PAD_TO	.Lhidden_safe_ret, 8
	lfence
	call	.Lhidden_safe_ret
	ud2
	SEQ_END untrain_ret_srso

/* What the kernel's JIT makes of the programs in bench/bpf_program.c. */
.macro BPF_REPLICA name, calls, thunk
	.balign	64, 0xcc
SYM_FUNC_START(\name)
	RESET_DEPTH
	mov	%rdi, %rsi
.Lrun\@:
	xor	%eax, %eax
	.rept	\calls
	mov	%rax, %rdi
	.ifc \thunk, call_depth
	DEPTH_CALL
	.endif
	call	.Lsubprogram\@
	.endr
	dec	%rsi
	jnz	.Lrun\@
	BARE_RET

	.balign	64, 0xcc
.Lsubprogram\@:
	.byte	0x0f, 0x1f, 0x44, 0, 0	/* the place for a trampoline's call */
	nopl	(%rax)
	push	%rbp
	mov	%rsp, %rbp
	mov	%rdi, %rax
	add	$1, %rax
	leave
	RETURN_THROUGH \thunk
SYM_FUNC_END(\name)
.endm

#define DEFINE_BPF_REPLICA(thunk)					\
	BPF_REPLICA bpf_replica_few_##thunk, BPF_FEW_CALLS, thunk;	\
	BPF_REPLICA bpf_replica_many_##thunk, BPF_MANY_CALLS, thunk;
	BPF_REPLICAS(DEFINE_BPF_REPLICA)

	.bss
	.balign	64
.Ldepth:
	.skip	64
#endif
