// SPDX-License-Identifier: GPL-2.0-only
/* Writes to IA32_SPEC_CTRL, and indirect calls under IBRS. docs/safety.md has the argument. */
#include "probe.h"
#include "sequences.h"

const char *spec_ctrl_lacks(u32 bit)
{
	if (!platform.spec_ctrl)
		return "this CPU has no SPEC_CTRL; "
		       "it needs newer microcode, or a hypervisor that passes it on";
	if (bit == SPEC_CTRL_IBRS && !boot_has(X86_FEATURE_IBRS))
		return "this CPU has no IBRS";
	if (bit == SPEC_CTRL_STIBP && !boot_has(X86_FEATURE_STIBP))
		return "this CPU has no STIBP";
	/* X86_FEATURE_SSBD also covers AMD's other two MSRs, which we leave alone. */
	if (bit == SPEC_CTRL_SSBD && !boot_has(X86_FEATURE_SPEC_CTRL_SSBD) &&
	    !boot_has(X86_FEATURE_AMD_SSBD))
		return "this CPU has no SSBD in SPEC_CTRL";
	return NULL;
}

/*
 * A legacy-IBRS kernel clears the bit itself, across the straight-line code of each exit, and an
 * NMI sets it again. FRED's entry code does neither, whatever the flag says.
 */
static bool clears_legacy_ibrs(u64 cleared)
{
	return cleared & SPEC_CTRL_IBRS && boot_has(X86_FEATURE_KERNEL_IBRS) &&
	       !boot_has(X86_FEATURE_FRED);
}

static bool weakens(u64 cleared)
{
	return cleared & ~(clears_legacy_ibrs(cleared) ? SPEC_CTRL_IBRS : 0);
}

static const char *clearing_refusal(u64 cleared, bool straight, bool may_weaken)
{
	if (cleared & SPEC_CTRL_IBRS && boot_has(X86_FEATURE_KERNEL_IBRS) && !straight)
		return "this kernel relies on IBRS for its indirect branches; "
		       "seq.call_indirect, in ring 3, has it clear";
	if (!weakens(cleared) || (may_weaken && platform.allow_weaken))
		return NULL;
	if (cleared & SPEC_CTRL_IBRS)
		return "it would clear enhanced IBRS, which the kernel leaves set; only a request "
		       "to weaken may, given the module parameter allow_weaken=1";
	return "it would clear a protection that the kernel set; only a request to weaken may, "
	       "given the module parameter allow_weaken=1";
}

/* One asm statement, so that no return thunk or instrumentation comes between the two writes. */
static int write_and_read_back(u64 value, u64 found, u64 *seen)
{
	u32 low = lower_32_bits(value), high = upper_32_bits(value), seen_low = 0, seen_high = 0;
	int err = -EIO;

	asm volatile("1: wrmsr\n"
		     "rdmsr\n"
		     "mov %%eax, %[seen_low]\n"
		     "mov %%edx, %[seen_high]\n"
		     "mov %[found_low], %%eax\n"
		     "mov %[found_high], %%edx\n"
		     "wrmsr\n"
		     "xor %[err], %[err]\n"
		     "2:\n" _ASM_EXTABLE(1b, 2b)
		     : "+&a"(low), "+&d"(high), [seen_low] "+&r"(seen_low),
		       [seen_high] "+&r"(seen_high), [err] "+&r"(err)
		     : "c"(MSR_IA32_SPEC_CTRL), [found_low] "r"(lower_32_bits(found)),
		       [found_high] "r"(upper_32_bits(found))
		     : "memory");
	*seen = (u64)seen_high << 32 | seen_low;
	return err;
}

int spec_ctrl_admit(struct window *window, u64 value, bool straight)
{
	struct spectoll_register *spec_ctrl = &window->sample.spec_ctrl;
	u64 cleared = spec_ctrl->before & ~value;
	const char *reason = clearing_refusal(cleared, straight, window->may_weaken);

	if (reason)
		return window_fail(window, -EOPNOTSUPP, reason);
	if (write_and_read_back(value, spec_ctrl->before, &spec_ctrl->during) ||
	    spec_ctrl->during != value)
		return window_fail(
			window, -EOPNOTSUPP,
			"CPUID offers this bit of SPEC_CTRL, but the CPU did not take it");
	if (weakens(cleared))
		window->sample.flags |= SPECTOLL_SAMPLE_WEAKENED;
	return 0;
}

/* The two values differ in their low halves only. Each pair ends on the value that was found. */
static __always_inline void write_pairs(u64 other, u64 found, unsigned long pairs)
{
	asm volatile("1: mov %[other], %%eax\n"
		     "wrmsr\n"
		     "mov %[found], %%eax\n"
		     "wrmsr\n"
		     "dec %[pairs]\n"
		     "jnz 1b"
		     : [pairs] "+&r"(pairs)
		     : "c"(MSR_IA32_SPEC_CTRL), "d"(upper_32_bits(found)),
		       [other] "r"(lower_32_bits(other)), [found] "r"(lower_32_bits(found))
		     : "rax", "memory");
}

/* The same from `rest`, with one write on the way there and one back. There may be no pairs. */
static __always_inline void write_pairs_from(u64 other, u64 rest, u64 found, unsigned long pairs)
{
	asm volatile("jmp 2f\n"
		     "1: mov %[other], %%eax\n"
		     "wrmsr\n"
		     "2: mov %[rest], %%eax\n"
		     "wrmsr\n"
		     "sub $1, %[pairs]\n"
		     "jnc 1b\n"
		     "mov %[found], %%eax\n"
		     "wrmsr"
		     : [pairs] "+&r"(pairs)
		     : "c"(MSR_IA32_SPEC_CTRL),
		       "d"(upper_32_bits(found)), [other] "r"(lower_32_bits(other)),
		       [rest] "r"(lower_32_bits(rest)), [found] "r"(lower_32_bits(found))
		     : "rax", "memory");
}

/*
 * Each write that has legacy IBRS set is a barrier, which would be charged to STIBP or SSBD. So
 * flip those with IBRS clear, and put the two writes that clear and set it in the baseline.
 */
static int measure_toggle_without_ibrs(struct window *window, unsigned long pairs)
{
	struct spectoll_sample *sample = &window->sample;
	u64 found = sample->spec_ctrl.before, rest = found & ~SPEC_CTRL_IBRS;
	u64 other = rest ^ window->probe->param;
	int err = spec_ctrl_admit(window, rest, true) ?: spec_ctrl_admit(window, other, true);

	if (err)
		return err;
	sample->ops = 2 * pairs;
	sample->tsc_ticks = TIMED(write_pairs_from(other, rest, found, pairs));
	sample->baseline_tsc_ticks = TIMED(write_pairs_from(other, rest, found, 0));
	return 0;
}

/* Flips the probe's bit and flips it back. With no bit, it rewrites what is there. */
static int measure_toggle(struct window *window)
{
	struct spectoll_sample *sample = &window->sample;
	u64 found = sample->spec_ctrl.before, other = found ^ window->probe->param;
	unsigned long pairs = max(window->ops / 2, 1UL);
	int err;

	if (window->probe->param & ~SPEC_CTRL_IBRS && clears_legacy_ibrs(found))
		return measure_toggle_without_ibrs(window, pairs);
	err = spec_ctrl_admit(window, other, true);
	if (err)
		return err;
	sample->ops = 2 * pairs;
	sample->tsc_ticks = TIMED(write_pairs(other, found, pairs));
	sample->baseline_tsc_ticks = time_empty(pairs);
	return 0;
}

/* KVM traps SPEC_CTRL until a guest's first non-zero write, and we would time the trap. */
static void end_interception(void)
{
	static const u32 bits[] = { SPEC_CTRL_SSBD, SPEC_CTRL_STIBP, SPEC_CTRL_IBRS };
	size_t i;
	u64 seen;

	for (i = 0; i < ARRAY_SIZE(bits); i++) {
		if (!spec_ctrl_lacks(bits[i]) && !write_and_read_back(bits[i], 0, &seen))
			return;
	}
}

static int measure_rewrite(struct window *window)
{
	if (!window->sample.spec_ctrl.before && boot_has(X86_FEATURE_HYPERVISOR))
		end_interception();
	return measure_toggle(window);
}

DEFINE_TIMED(call_indirect)

/* The probe's parameter is the value that IBRS should have. */
static int measure_indirect_calls(struct window *window)
{
	struct spectoll_sample *sample = &window->sample;
	u64 found = sample->spec_ctrl.before;
	u64 value = (found & ~SPEC_CTRL_IBRS) | window->probe->param;
	int err = spec_ctrl_admit(window, value, false);

	if (err)
		return err;
	msr_try_write(MSR_IA32_SPEC_CTRL, value);
	/* Setting IBRS forgets the target, so let the predictor learn it again if it can. */
	time_call_indirect(2);
	sample->tsc_ticks = time_call_indirect(window->ops);
	sample->baseline_tsc_ticks = time_empty(window->ops);
	msr_try_write(MSR_IA32_SPEC_CTRL, found);
	return 0;
}

/* Only a forecast, for lists: spec_ctrl_admit() decides, on what its own window finds. */
static const char *forecast(u32 bit, u64 clears, bool straight, bool may_weaken)
{
	const char *reason = spec_ctrl_lacks(bit);
	u64 found;

	if (reason)
		return reason;
	msr_try_read(MSR_IA32_SPEC_CTRL, &found);
	return clearing_refusal(found & clears, straight, may_weaken);
}

static const char *toggle_refusal(const struct probe *probe, bool may_weaken)
{
	return forecast(probe->param, probe->param, true, may_weaken);
}

static const char *indirect_calls_refusal(const struct probe *probe, bool may_weaken)
{
	if (!probe->param && platform.auto_ibrs)
		return AUTO_IBRS_REASON;
	return forecast(SPEC_CTRL_IBRS, SPEC_CTRL_IBRS & ~probe->param, false, may_weaken);
}

#define SPEC_CTRL_PROBE(id, refusal_hook, measure_hook, bit) \
	{ .name = id,                                        \
	  .privileged = true,                                \
	  .refusal = refusal_hook,                           \
	  .measure = measure_hook,                           \
	  .param = bit }

const struct probe spec_ctrl_probes[] = {
	SPEC_CTRL_PROBE("kernel.spec_ctrl.ibrs", toggle_refusal, measure_toggle, SPEC_CTRL_IBRS),
	SPEC_CTRL_PROBE("kernel.spec_ctrl.stibp", toggle_refusal, measure_toggle, SPEC_CTRL_STIBP),
	SPEC_CTRL_PROBE("kernel.spec_ctrl.ssbd", toggle_refusal, measure_toggle, SPEC_CTRL_SSBD),
	SPEC_CTRL_PROBE("kernel.spec_ctrl.rewrite", toggle_refusal, measure_rewrite, 0),
	SPEC_CTRL_PROBE("kernel.call_indirect.ibrs_set", indirect_calls_refusal,
			measure_indirect_calls, SPEC_CTRL_IBRS),
	SPEC_CTRL_PROBE("kernel.call_indirect.ibrs_clear", indirect_calls_refusal,
			measure_indirect_calls, 0),
	{},
};
