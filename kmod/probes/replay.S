/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * void spectoll_replay_X(ops, cr3_difference, cr3_noflush, spec_ctrl)
 *
 * The mitigation steps of SYSRET and then of SYSCALL, in the kernel's order. The loader patches in
 * those that this boot runs, as it does in the entry code, so the loop tests nothing.
 */
#include "native.h"
#include "replay.h"

#define OPS %rbx
#define CR3_DIFFERENCE %r12
#define CR3_NOFLUSH %r13
#define SPEC_CTRL_FOUND %r14

#ifdef NATIVE_VERW_SELECTOR
#define VERW_SELECTOR NATIVE_VERW_SELECTOR
#else
#define VERW_SELECTOR spectoll_verw_selector
#endif

#ifdef NATIVE_BHB_CLEAR
#define BHB_CLEAR NATIVE_BHB_CLEAR
#else
#define BHB_CLEAR replica_bhb_clear
/* As in the kernel's loop, the loader sends each return through this boot's thunk. */
.macro PATCHED_RET
	RET
.endm
	.balign	64, 0xcc
SYM_FUNC_START_LOCAL(replica_bhb_clear)
	SEQ_BHB_CLEAR PATCHED_RET
	RET
SYM_FUNC_END(replica_bhb_clear)
#endif

/* Runs a statement if the kernel has the flag and this boot has set it. */
.macro IF_BOOT_HAS flag, body:vararg
	.if (\flag) >= 0
	ALTERNATIVE "jmp .Lskip\@", "", \flag
	\body
.Lskip\@:
	.endif
.endm

#ifdef NATIVE_IBPB
#define IBPB NATIVE_IBPB
#else
#define IBPB replica_ibpb
SYM_FUNC_START_LOCAL(replica_ibpb)
	mov	$MSR_IA32_PRED_CMD, %ecx
	mov	$1, %eax		/* PRED_CMD_IBPB */
	xor	%edx, %edx
	wrmsr
	IF_BOOT_HAS KERNEL_FLAG(X86_BUG_IBPB_NO_RET), SEQ_RSB_FILL
	RET
SYM_FUNC_END(replica_ibpb)
#endif

/* From the live table to the private one, or back. */
.macro FLIP_CR3
	mov	%cr3, %rax
	xor	CR3_DIFFERENCE, %rax
	or	CR3_NOFLUSH, %rax
	mov	%rax, %cr3
.endm

.macro WRITE_SPEC_CTRL mask
	mov	$MSR_IA32_SPEC_CTRL, %ecx
	mov	SPEC_CTRL_FOUND, %rdx
	mov	%edx, %eax
	and	$\mask, %eax
	shr	$32, %rdx
	wrmsr
.endm

.macro STEP step, left_out, flag, body:vararg
	.ifnc \step, \left_out
	IF_BOOT_HAS \flag, \body
	.endif
.endm

.macro REPLAY name, left_out
	.balign	64, 0xcc
SYM_FUNC_START(spectoll_replay_\name)
	FRAME_BEGIN
	push	OPS
	push	CR3_DIFFERENCE
	push	CR3_NOFLUSH
	push	SPEC_CTRL_FOUND
	mov	%rdi, OPS
	mov	%rsi, CR3_DIFFERENCE
	mov	%rdx, CR3_NOFLUSH
	mov	%rcx, SPEC_CTRL_FOUND
	.balign	64
.Lreplay_\name:
	STEP div0, \left_out, KERNEL_FLAG(X86_BUG_DIV0), SEQ_DIV0

	/* IBRS is clear between the two SPEC_CTRL writes: no call, return or indirect branch. */
	STEP ibrs, \left_out, KERNEL_FLAG(X86_FEATURE_KERNEL_IBRS), WRITE_SPEC_CTRL -2
	STEP pti, \left_out, KERNEL_FLAG(X86_FEATURE_PTI), FLIP_CR3
	STEP verw, \left_out, KERNEL_FLAG(X86_FEATURE_CLEAR_CPU_BUF), verw VERW_SELECTOR(%rip)
	STEP pti, \left_out, KERNEL_FLAG(X86_FEATURE_PTI), FLIP_CR3
	STEP ibrs, \left_out, KERNEL_FLAG(X86_FEATURE_KERNEL_IBRS), WRITE_SPEC_CTRL -1

	.ifnc untrain_ret, \left_out
	CALL_NATIVE_UNTRAIN_RET
	.endif
	STEP entry_ibpb, \left_out, KERNEL_FLAG(X86_FEATURE_ENTRY_IBPB), call IBPB
	STEP bhi, \left_out, KERNEL_FLAG(X86_FEATURE_CLEAR_BHB_LOOP), call BHB_CLEAR

	dec	OPS
	jnz	.Lreplay_\name
	pop	SPEC_CTRL_FOUND
	pop	CR3_NOFLUSH
	pop	CR3_DIFFERENCE
	pop	OPS
	FRAME_END
	RET
SYM_FUNC_END(spectoll_replay_\name)
.endm

#define REPLAY_WITHOUT(step, flag) REPLAY without_##step, step;

	REPLAY all, nothing
	REPLAY_STEPS(REPLAY_WITHOUT)
