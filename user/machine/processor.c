// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "arch/x86/cpuid.h"
#include "machine/processor.h"
#include "machine/root.h"

#define CPUINFO "/proc/cpuinfo"
#define CPUID_HYPERVISOR_BIT (1u << 31)
#define CPUID_HYPERVISOR_LEAF 0x40000000

static int cpuinfo_number(const char *name, unsigned int fallback)
{
	const char *text = root_field(CPUINFO, name);

	return (int)(text ? strtol(text, NULL, 10) : fallback);
}

static const char *text_in(uint32_t first, uint32_t second, uint32_t third)
{
	return keep((const char *)(uint32_t[]){ first, second, third, 0 });
}

/* CPUID answers where /proc is missing. */
static void read_identity(struct machine_facts *machine)
{
	struct cpuid_leaf maker = cpuid_read(0);
	unsigned int signature = cpuid_read(1).eax, family = signature >> 8 & 0xf;
	unsigned int model = (signature >> 4 & 0xf) | (family >= 6 ? signature >> 12 & 0xf0 : 0);

	if (family == 0xf)
		family += signature >> 20 & 0xff;
	machine->cpu = root_field(CPUINFO, "model name");
	machine->vendor =
		root_field(CPUINFO, "vendor_id") ?: text_in(maker.ebx, maker.edx, maker.ecx);
	machine->family = cpuinfo_number("cpu family", family);
	machine->model = cpuinfo_number("model", model);
	machine->stepping = cpuinfo_number("stepping", signature & 0xf);
}

static const char *hypervisor_name(void)
{
	static const char *const names[][2] = {
		{ "KVMKVMKVM", "KVM" },		  { "Linux KVM Hv", "KVM" },
		{ "TCGTCGTCGTCG", "QEMU" },	  { "Microsoft Hv", "Hyper-V" },
		{ "VMwareVMware", "VMware" },	  { "XenVMMXenVMM", "Xen" },
		{ "VBoxVBoxVBox", "VirtualBox" }, { "", "unknown" },
	};
	struct cpuid_leaf leaf = cpuid_read(CPUID_HYPERVISOR_LEAF);
	const char *signature = text_in(leaf.ebx, leaf.ecx, leaf.edx);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (same(signature, names[i][0]))
			return names[i][1];
	}
	return signature;
}

static void read_platform(struct machine_facts *machine)
{
	bool guest = cpuid_read(1).ecx & CPUID_HYPERVISOR_BIT;

	/* A stand-in tree may describe bare metal. */
	if (root_is_replaced() && machine->flags)
		guest = facts_has_flag(machine, "hypervisor");
	machine->hypervisor = guest ? hypervisor_name() : NULL;

	/* Real guests carry QEMU's or Bochs's firmware, so DMI counts only without a hypervisor. */
	if (same(machine->hypervisor, "QEMU"))
		machine->emulator = "QEMU";
	else if (!guest && strstr(root_text("/sys/class/dmi/id/bios_vendor") ?: "", "Bochs"))
		machine->emulator = "Bochs";
	machine->emulated = machine->emulator;
}

void processor_read(struct machine_facts *machine, int cpu)
{
	read_identity(machine);
	/* Core types may run different microcode, so prefer the measuring CPU's own. */
	machine->microcode = root_text(SYS_CPU "/cpu%d/microcode/version", cpu) ?:
				     root_field(CPUINFO, "microcode");
	machine->flags = root_field(CPUINFO, "flags");
	machine->bugs = root_field(CPUINFO, "bugs");
	read_platform(machine);
}
