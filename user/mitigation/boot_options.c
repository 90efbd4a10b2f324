// SPDX-License-Identifier: GPL-2.0-only
/* As parsed by arch/x86/kernel/cpu/{bugs,common}.c, arch/x86/mm/pti.c and kernel/cpu.c. */
#include "mitigation/boot_options.h"

/* clang-format off */
#define LIST_WITH(type, ...) \
	{ (type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }) / sizeof(type) }
#define WORDS(...) LIST_WITH(const char *, __VA_ARGS__)
#define VALUES(...) .values = WORDS(__VA_ARGS__)
#define EFFECTS(...) .effects = LIST_WITH(struct option_effect, __VA_ARGS__)

/* "unknown" passes only where a kernel may be older than the mitigation. */
#define SETS(asked, state, ...) { .value = asked, .key = state, .is = WORDS(__VA_ARGS__) }
#define SHOWS(asked, sysfs, text) { .value = asked, .file = sysfs, .has = text }
/* "Vulnerable" proves nothing: "Vulnerable: Clear CPU buffers attempted" still runs VERW. */
#define REMOVES(sysfs, ...) { .value = "off", .file = sysfs, .lacks = WORDS(__VA_ARGS__) }
#define VERW_OPTION(option) \
	{ option, VALUES("off", "full", "full,nosmt"), .in_all_off = true, \
	  EFFECTS(REMOVES(option, "Clear CPU buffers")) }

static struct boot_option table[] = {
	/* The attack vectors came with 6.17. */
	{ "mitigations", VALUES("off", "auto", "auto,nosmt"),
	  .modifiers = WORDS("no_user_kernel", "no_user_user", "no_guest_host", "no_guest_guest",
			     "no_cross_thread") },

	{ "pti", "nopti", VALUES("on", "off", "auto"), .in_all_off = true,
	  EFFECTS(SETS("on", "pti", "true"),
		  SETS("off", "pti", "false", "unknown")) },
	{ "nopcid", EFFECTS({ .value = "", .cleared_flag = "pcid" }) },
	{ "noinvpcid", EFFECTS({ .value = "", .cleared_flag = "invpcid" }) },
	{ "nospectre_v1",
	  EFFECTS({ .value = "", .file = "spectre_v1",
		    .lacks = WORDS("Mitigation: usercopy/swapgs") }) },

	{ "spectre_v2", "nospectre_v2", .in_all_off = true,
	  VALUES("on", "off", "auto", "ibrs", "eibrs", "eibrs,lfence", "eibrs,retpoline",
		 "retpoline", "retpoline,generic", "retpoline,lfence", "retpoline,amd"),
	  EFFECTS(SETS("off", "spectre_v2", "none", "unknown"),
		  SETS("ibrs", "spectre_v2", "ibrs"),
		  SETS("eibrs", "spectre_v2", "eibrs", "autoibrs"),
		  SETS("eibrs,lfence", "spectre_v2", "eibrs+lfence"),
		  SETS("eibrs,retpoline", "spectre_v2", "eibrs+retpoline"),
		  SETS("retpoline", "spectre_v2", "retpoline", "lfence"),
		  SETS("retpoline,generic", "spectre_v2", "retpoline"),
		  SETS("retpoline,lfence", "spectre_v2", "lfence"),
		  SETS("retpoline,amd", "spectre_v2", "lfence")) },
	{ "spectre_v2_user", .in_all_off = true,
	  VALUES("on", "off", "auto", "prctl", "prctl,ibpb", "seccomp", "seccomp,ibpb"),
	  EFFECTS(SETS("off", "ibpb", "off", "unknown"),
		  SETS("on", "ibpb", "always"),
		  SETS("prctl", "ibpb", "conditional")) },
	{ "spectre_bhi", VALUES("on", "off", "vmexit"), .in_all_off = true,
	  EFFECTS(SETS("off", "bhi", "none", "retpoline", "unknown")) },
	{ "spec_store_bypass_disable", "nospec_store_bypass_disable", .in_all_off = true,
	  VALUES("on", "off", "auto", "prctl", "seccomp"),
	  EFFECTS(SETS("off", "ssbd", "off", "unknown"),
		  SETS("on", "ssbd", "always"),
		  SETS("prctl", "ssbd", "prctl"),
		  SETS("seccomp", "ssbd", "seccomp")) },

	{ "retbleed", VALUES("off", "auto", "unret", "ibpb", "stuff"),
	  .modifiers = WORDS("nosmt", "force"), .any_order = true, .in_all_off = true,
	  EFFECTS(REMOVES("retbleed", "Mitigation: untrained return thunk", "Mitigation: IBPB",
			  "Stuffing"),
		  SHOWS("unret", "retbleed", "untrained return thunk"),
		  SHOWS("ibpb", "retbleed", "Mitigation: IBPB"),
		  SHOWS("stuff", "retbleed", "Stuffing")) },
	{ "spec_rstack_overflow", VALUES("off", "microcode", "safe-ret", "ibpb", "ibpb-vmexit"),
	  .in_all_off = true,
	  EFFECTS(REMOVES("spec_rstack_overflow", "Safe RET", "Mitigation: safe RET",
			  "Mitigation: IBPB"),
		  SHOWS("safe-ret", "spec_rstack_overflow", "Safe RET"),
		  SHOWS("ibpb", "spec_rstack_overflow", "Mitigation: IBPB")) },
	{ "indirect_target_selection", VALUES("on", "off", "force", "vmexit", "stuff"),
	  .in_all_off = true,
	  EFFECTS(REMOVES("indirect_target_selection", "Aligned branch", "Stuffing"),
		  SHOWS("force", "indirect_target_selection", "Mitigation"),
		  SHOWS("stuff", "indirect_target_selection", "Stuffing")) },
	{ "vmscape", VALUES("off", "ibpb", "force"), .in_all_off = true,
	  EFFECTS(REMOVES("vmscape", "Mitigation: IBPB"),
		  SHOWS("force", "vmscape", "Mitigation")) },

	VERW_OPTION("mds"),
	VERW_OPTION("tsx_async_abort"),
	VERW_OPTION("mmio_stale_data"),
	{ "reg_file_data_sampling", VALUES("on", "off"), .in_all_off = true,
	  EFFECTS(REMOVES("reg_file_data_sampling", "Clear Register File")) },
	{ "tsa", VALUES("on", "off", "user", "vm"), .in_all_off = true,
	  EFFECTS(REMOVES("tsa", "Clear CPU buffers")) },

	{ "l1tf", VALUES("off", "flush", "flush,nowarn", "flush,nosmt", "full", "full,force"),
	  .in_all_off = true,
	  EFFECTS(REMOVES("l1tf", "cache flushes")) },
	/* Anything but "on" leaves it off, which is the default. */
	{ "l1d_flush", VALUES("on", "off") },

	/* Firmware has the last word on these two, so mitigations=off cannot promise them. */
	{ "gather_data_sampling", VALUES("off", "force"),
	  EFFECTS(REMOVES("gather_data_sampling", "Mitigation: Microcode")) },
	{ "srbds", VALUES("off"), EFFECTS(REMOVES("srbds", "Mitigation: Microcode")) },
};
/* clang-format on */

const boot_option_list boot_options = { table, ARRAY_SIZE(table) };
