// SPDX-License-Identifier: GPL-2.0-only
/* This boot's exit and entry steps together, and with each left out: costs overlap. */
#include "loops.h"
#include "replay.h"

struct replay {
	u64 (*time)(unsigned long ops, unsigned long cr3_difference, u64 spec_ctrl);
	int left_out; /* the step's flag */
	const char *off; /* the reason, if this boot does not have that step */
};

#define DEFINE_REPLAY(name, flag, reason)                                                      \
	void spectoll_replay_##name(unsigned long ops, unsigned long cr3_difference,           \
				    unsigned long cr3_noflush, u64 spec_ctrl);                 \
	static u64 time_##name(unsigned long ops, unsigned long cr3_difference, u64 spec_ctrl) \
	{                                                                                      \
		unsigned long noflush = cr3_noflush_bit();                                     \
                                                                                               \
		return TIMED(spectoll_replay_##name(ops, cr3_difference, noflush, spec_ctrl)); \
	}                                                                                      \
	static const struct replay name = { time_##name, flag, reason };

#define DEFINE_WITHOUT(step, flag)                       \
	DEFINE_REPLAY(without_##step, KERNEL_FLAG(flag), \
		      "this boot's system calls have no " #step " step")

DEFINE_REPLAY(all, -1, NULL)
REPLAY_STEPS(DEFINE_WITHOUT)

static bool boot_has_pti(void)
{
	return boot_has(X86_FEATURE_PTI);
}

static const char *path_refusal(const struct probe *probe, bool may_weaken)
{
	const struct replay *replay = probe->data;

	if (boot_has(X86_FEATURE_FRED))
		return "this boot enters through FRED, which has none of these steps; "
		       "boot with fred=off";
#ifndef NATIVE_UNTRAIN_RET
	/* Kernels with the first SRSO patches untrain without setting UNRET. */
	if (boot_has(X86_FEATURE_UNRET) || boot_has(X86_FEATURE_SRSO) ||
	    boot_has(X86_FEATURE_SRSO_ALIAS))
		return "this boot untrains returns with a routine that it does not export";
#endif
	if (replay != &all && replay->left_out < 0)
		return "this kernel has no flag for that step, so the module cannot replay it";
	if (replay != &all && !platform_flag_on(replay->left_out))
		return replay->off;
	if (boot_has(X86_FEATURE_KERNEL_IBRS) && !platform.spec_ctrl)
		return spec_ctrl_lacks(SPEC_CTRL_IBRS);
	return NULL;
}

/* The loop has no fix-ups, so try each write that it will make. */
static int admit_writes(struct window *window)
{
	const struct replay *replay = window->probe->data;
	u64 found = window->sample.spec_ctrl.before;

	if (boot_has(X86_FEATURE_ENTRY_IBPB) && msr_try_write(MSR_IA32_PRED_CMD, PRED_CMD_IBPB))
		return window_fail(window, -EOPNOTSUPP, "CPUID offers IBPB, but writing it faults");
	if (boot_has(X86_FEATURE_KERNEL_IBRS) && replay != &without_ibrs)
		return spec_ctrl_admit(window, found & ~SPEC_CTRL_IBRS, true);
	return 0;
}

static int measure_path(struct window *window)
{
	const struct replay *replay = window->probe->data;
	struct spectoll_sample *sample = &window->sample;
	int err = admit_writes(window);
	unsigned long cr3_difference;

	if (err)
		return err;
	/* The user table does not map a module, so the private one stands in for it. */
	if (boot_has_pti())
		private_table_enter(window);
	cr3_difference = sample->cr3.before ^ sample->cr3.during;
	/* Once untimed, or the page walks under a flushed PCID would be charged to PTI. */
	replay->time(1, cr3_difference, sample->spec_ctrl.before);
	sample->tsc_ticks = replay->time(window->ops, cr3_difference, sample->spec_ctrl.before);
	sample->baseline_tsc_ticks = time_empty(window->ops);
	if (boot_has_pti()) {
		sample->cr3_writes += replay == &without_pti ? 0 : 2 * (1 + window->ops);
		private_table_leave(window);
	}
	return 0;
}

/* clang-format off */
#define PATH_PROBE(replay) \
	{ .name = "kernel.path." #replay, .privileged = true, .refusal = path_refusal, \
	  .needs_table = boot_has_pti, .measure = measure_path, .data = &replay }
#define PROBE_WITHOUT(step, flag) PATH_PROBE(without_##step),

const struct probe path_probes[] = {
	PATH_PROBE(all),
	REPLAY_STEPS(PROBE_WITHOUT)
	{},
};
/* clang-format on */
