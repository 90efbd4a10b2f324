// SPDX-License-Identifier: GPL-2.0-only
/*
 * The command MSRs: IBPB, SBPB and the L1D flush. Back to back they would find nothing to throw
 * away, so each write is timed alone, after the state that it destroys has been built up again.
 */
#include <linux/cache.h>
#include <linux/sizes.h>

#include "loops.h"
#include "probe.h"

/* More than any x86 L1D, which is 48 KiB at most. */
static u8 dirty_lines[SZ_64K] __aligned(L1_CACHE_BYTES);

static void dirty_l1d(void)
{
	size_t offset;

	for (offset = 0; offset < sizeof(dirty_lines); offset += L1_CACHE_BYTES)
		WRITE_ONCE(dirty_lines[offset], 1);
}

static void train_branches(void)
{
	spectoll_seq_train(4);
	spectoll_seq_call_indirect(16);
}

struct barrier {
	int feature;
	const char *missing;
	u32 msr;
	u64 command;
	void (*build_up)(void);
};

static const struct barrier ibpb = {
	KERNEL_FLAG(X86_FEATURE_IBPB),
	"this CPU has no IBPB; it needs newer microcode, or a hypervisor that passes it on",
	MSR_IA32_PRED_CMD,
	PRED_CMD_IBPB,
	train_branches,
};

static const struct barrier sbpb = {
	KERNEL_FLAG(X86_FEATURE_SBPB),
	"this CPU has no SBPB, which came with AMD's microcode for SRSO",
	MSR_IA32_PRED_CMD,
	PRED_CMD_SBPB,
	train_branches,
};

static const struct barrier l1d_flush = {
	KERNEL_FLAG(X86_FEATURE_FLUSH_L1D),
	"this CPU has no L1D flush command, which came with Intel's microcode for L1TF",
	MSR_IA32_FLUSH_CMD,
	L1D_FLUSH,
	dirty_l1d,
};

static const char *barrier_refusal(const struct probe *probe, bool may_weaken)
{
	const struct barrier *barrier = probe->data;

	return platform_flag_on(barrier->feature) ? NULL : barrier->missing;
}

static int command_faulted(struct window *window)
{
	return window_fail(window, -EOPNOTSUPP, "CPUID offers this command, but writing it faults");
}

static int measure_barrier(struct window *window)
{
	const struct barrier *barrier = window->probe->data;
	struct spectoll_sample *sample = &window->sample;
	u64 command = barrier->command;
	u32 msr = barrier->msr;
	unsigned long i;
	int err = 0;

	for (i = 0; i < window->ops && !err; i++) {
		barrier->build_up();
		sample->baseline_tsc_ticks += TIMED((void)0);
		sample->tsc_ticks += TIMED(err = msr_try_write(msr, command));
	}
	return err ? command_faulted(window) : 0;
}

#ifdef NATIVE_IBPB
DEFINE_TIMED(native_ibpb)

static int measure_native_ibpb(struct window *window)
{
	struct spectoll_sample *sample = &window->sample;
	unsigned long i;

	/* The kernel's routine has no fix-up for a fault. */
	if (msr_try_write(ibpb.msr, ibpb.command))
		return command_faulted(window);
	for (i = 0; i < window->ops; i++) {
		train_branches();
		sample->baseline_tsc_ticks += time_empty(1);
		sample->tsc_ticks += time_native_ibpb(1);
	}
	return 0;
}
#endif

#define BARRIER_PROBE(id, measure_hook, barrier) \
	{ .name = id,                            \
	  .privileged = true,                    \
	  .refusal = barrier_refusal,            \
	  .measure = measure_hook,               \
	  .data = &barrier }

const struct probe barrier_probes[] = {
	BARRIER_PROBE("kernel.ibpb", measure_barrier, ibpb),
	BARRIER_PROBE("kernel.sbpb", measure_barrier, sbpb),
	BARRIER_PROBE("kernel.l1d_flush", measure_barrier, l1d_flush),
#ifdef NATIVE_IBPB
	BARRIER_PROBE("kernel.native.ibpb", measure_native_ibpb, ibpb),
#else
	UNEXPORTED_PROBE("kernel.native.ibpb"),
#endif
	{},
};
