// SPDX-License-Identifier: GPL-2.0-only
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/cc_platform.h>
#include <linux/ctype.h>
#include <linux/dmi.h>
#include <linux/math64.h>
#include <linux/moduleparam.h>
#include <linux/string.h>

#include <asm/cpufeature.h>
#include <asm/processor-flags.h>
#include <asm/tsc.h>

#include "platform.h"
#include "registers.h"

#define DEFAULT_WINDOW_US 100U
#define MIN_WINDOW_US 10U
#define MAX_WINDOW_US 10000U /* far below what any watchdog minds */
#define MAX_OP_LIMIT_US 10000000U
#define EFER_AUTOMATIC_IBRS BIT_ULL(21)
#define HYPERVISOR_LEAF 0x40000000

struct platform platform = {
	.window_us = DEFAULT_WINDOW_US,
	.op_limit_us = 1000,
};

module_param_named(allow_weaken, platform.allow_weaken, bool, 0444);
MODULE_PARM_DESC(allow_weaken, "Let a request clear, for one window, a protection the kernel set");
module_param_named(window_us, platform.window_us, uint, 0444);
MODULE_PARM_DESC(window_us, "How long a window keeps interrupts off (default 100)");
module_param_named(op_limit_us, platform.op_limit_us, uint, 0444);
MODULE_PARM_DESC(op_limit_us, "Refuse a slower operation (default 1000); raise it for emulators");

/* clang-format off */
#define FEATURE(name) { #name, KERNEL_FLAG(X86_FEATURE_##name) }
#define CPU_BUG(name) { "BUG_" #name, KERNEL_FLAG(X86_BUG_##name) }

static const struct feature {
	const char *name;
	int number;
} features[] = {
	/* What the kernel chose to run */
	FEATURE(PTI), FEATURE(KERNEL_IBRS), FEATURE(RETPOLINE), FEATURE(RETPOLINE_LFENCE),
	FEATURE(RETHUNK), FEATURE(UNRET), FEATURE(SRSO), FEATURE(SRSO_ALIAS),
	FEATURE(SRSO_BP_SPEC_REDUCE), FEATURE(CALL_DEPTH), FEATURE(ENTRY_IBPB), FEATURE(USE_IBPB),
	FEATURE(IBPB_ON_VMEXIT), FEATURE(IBPB_EXIT_TO_USER), FEATURE(RSB_CTXSW),
	FEATURE(RSB_VMEXIT), FEATURE(RSB_VMEXIT_LITE), FEATURE(CLEAR_BHB_LOOP),
	FEATURE(CLEAR_BHB_HW), FEATURE(CLEAR_BHB_VMEXIT), FEATURE(CLEAR_BHB_LOOP_ON_VMEXIT),
	FEATURE(CLEAR_CPU_BUF), FEATURE(CLEAR_CPU_BUF_VM), FEATURE(CLEAR_CPU_BUF_VM_MMIO),
	FEATURE(FENCE_SWAPGS_USER), FEATURE(FENCE_SWAPGS_KERNEL), FEATURE(INDIRECT_THUNK_ITS),
	FEATURE(SPEC_STORE_BYPASS_DISABLE), FEATURE(L1TF_PTEINV), FEATURE(USE_IBRS_FW),
	FEATURE(USE_IBPB_FW), FEATURE(FRED), CPU_BUG(DIV0), CPU_BUG(IBPB_NO_RET),
	/* What the CPU offers */
	FEATURE(MSR_SPEC_CTRL), FEATURE(IBRS), FEATURE(IBRS_ENHANCED), FEATURE(AUTOIBRS),
	FEATURE(STIBP), FEATURE(SSBD), FEATURE(IBPB), FEATURE(SBPB), FEATURE(FLUSH_L1D),
	FEATURE(MD_CLEAR), FEATURE(VERW_CLEAR), FEATURE(RRSBA_CTRL), FEATURE(BHI_CTRL),
	FEATURE(PCID), FEATURE(INVPCID), FEATURE(INVLPGB), FEATURE(XENPV),
};
/* clang-format on */

bool platform_flag_on(int number)
{
	/* This one comes from CPUID, and may stay set in a kernel that was built without it. */
	if (number == KERNEL_FLAG(X86_FEATURE_FRED) && !IS_ENABLED(CONFIG_X86_FRED))
		return false;
	if (number >= NCAPINTS * 32)
		return boot_cpu_has_bug(number);
	return number >= 0 && test_cpu_cap(&boot_cpu_data, number);
}

int platform_feature_at(unsigned int index, char *name, size_t size, bool *enabled)
{
	const struct feature *feature;

	for (feature = features; feature < features + ARRAY_SIZE(features); feature++) {
		if (feature->number < 0 || index--)
			continue;
		strscpy(name, feature->name, size);
		for (; *name; name++)
			*name = tolower(*name);
		*enabled = platform_flag_on(feature->number);
		return 0;
	}
	return -ENOENT;
}

u64 ticks_from_us(unsigned int us)
{
	return div_u64((u64)us * tsc_khz, USEC_PER_MSEC);
}

u64 ns_from_ticks(u64 tsc_ticks)
{
	return mul_u64_u32_div(tsc_ticks, NSEC_PER_MSEC, tsc_khz);
}

static bool __init is_emulated(void)
{
	u32 leaf = HYPERVISOR_LEAF, vendor[3];

	/* A KVM guest may carry Bochs's DMI strings, so they count only with no hypervisor. */
	if (!boot_has(X86_FEATURE_HYPERVISOR))
		return dmi_match(DMI_BIOS_VENDOR, "The Bochs Project");
	asm volatile("cpuid" : "+a"(leaf), "=b"(vendor[0]), "=c"(vendor[1]), "=d"(vendor[2]));
	return !memcmp(vendor, "TCGTCGTCGTCG", sizeof(vendor));
}

static int __init check_parameters(void)
{
	unsigned int longest_us = clamp(platform.op_limit_us, DEFAULT_WINDOW_US, MAX_WINDOW_US);

	if (!platform.op_limit_us || platform.op_limit_us > MAX_OP_LIMIT_US) {
		pr_err("op_limit_us is %u; give 1 to %u\n", platform.op_limit_us, MAX_OP_LIMIT_US);
		return -EINVAL;
	}
	if (platform.window_us < MIN_WINDOW_US || platform.window_us > longest_us) {
		pr_err("window_us is %u; give %u to %u%s\n", platform.window_us, MIN_WINDOW_US,
		       longest_us, longest_us < MAX_WINDOW_US ? ", or raise op_limit_us" : "");
		return -EINVAL;
	}
	return 0;
}

int __init platform_init(void)
{
	int err = check_parameters();
	u64 value;

	if (err)
		return err;
	if (!boot_has(X86_FEATURE_TSC) || !tsc_khz) {
		pr_err("the kernel knows no TSC rate, so windows cannot be bounded\n");
		return -ENODEV;
	}

	if (boot_has(X86_FEATURE_XENPV))
		platform.unprivileged = "this is a Xen PV guest, where CR3 and MSRs belong to Xen";
	else if (cc_platform_has(CC_ATTR_GUEST_MEM_ENCRYPT))
		platform.unprivileged = "this is a confidential guest, where MSR accesses may trap";
	if (platform.unprivileged)
		return 0;

	/* CPUID first: QEMU reads an absent MSR as 0, without a fault. */
	platform.spec_ctrl =
		boot_has(X86_FEATURE_MSR_SPEC_CTRL) && !msr_try_read(MSR_IA32_SPEC_CTRL, &value);
	platform.smi_count = boot_cpu_data.x86_vendor == X86_VENDOR_INTEL &&
			     !boot_has(X86_FEATURE_HYPERVISOR) &&
			     !msr_try_read(MSR_SMI_COUNT, &value);
	platform.auto_ibrs = !msr_try_read(MSR_EFER, &value) && value & EFER_AUTOMATIC_IBRS;
	platform.pcid = cr4_read() & X86_CR4_PCIDE;
	platform.emulated = is_emulated();
	return 0;
}
