// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/utsname.h>

#include "machine/machine.h"
#include "machine/processor.h"
#include "machine/root.h"
#include "mitigation/mitigation.h"
#include "mitigation/state.h"
#include "result/machine.h"

#define OWN_STATUS "/proc/self/status"
#define CLOCKSOURCE "/sys/devices/system/clocksource/clocksource0/current_clocksource"

/* From linux/prctl.h, which lacks them on older systems. */
#define GET_SPECULATION_CTRL 52
#define SPEC_L1D_FLUSH 2
#define SPEC_PRCTL (1 << 0)
#define SPEC_ENABLE (1 << 1)

/* "Linux version 6.1.0 (builder@host) (gcc (Debian 12.2.0) 12.2.0, GNU ld 2.40) #1 SMP ..." */
static const char *compiler_of(const char *version)
{
	const char *start = strstr(version ?: "", ") (");
	int length = 0;

	if (!start)
		return NULL;
	start += strlen(") (");
	for (int depth = 1; start[length]; length++) {
		depth += (start[length] == '(') - (start[length] == ')');
		if (!depth)
			break;
	}
	while (length && start[length - 1] == ' ')
		length--;
	return keepf("%.*s", length, start);
}

static void read_kernel(struct machine_facts *facts)
{
	struct utsname names;

	facts->kernel = root_text("/proc/sys/kernel/osrelease");
	if (!facts->kernel && !uname(&names))
		facts->kernel = keep(names.release);
	facts->proc_version = root_text("/proc/version");
	facts->compiler = compiler_of(facts->proc_version);
	facts->cmdline = root_text("/proc/cmdline");
	facts->boot_id = root_text("/proc/sys/kernel/random/boot_id");
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* A file that may not be read has no text: unknown, not vulnerable. */
static int read_vulnerabilities(struct machine_facts *facts)
{
	struct dirent **entries = NULL;
	char path[PATH_MAX];
	int count, err = 0;

	count = scandir(root_path(path, SYS_CPU "/vulnerabilities"), &entries, is_visible,
			alphasort);
	for (int i = 0; i < count; i++) {
		const char *text = root_text(SYS_CPU "/vulnerabilities/%s", entries[i]->d_name);

		err = err ?: texts_set(&facts->vulnerabilities, entries[i]->d_name, text);
		free(entries[i]);
	}
	free(entries);
	return err;
}

static double read_tunable(const char *name)
{
	long value;

	return root_read_long(&value, "/sys/kernel/debug/x86/%s_enabled", name) ? NAN : value;
}

/* RHEL 7 switches mitigations at run time, and its sysfs does not always follow. */
static void read_tunables(struct tunables *tunables)
{
	tunables->pti_enabled = read_tunable("pti");
	tunables->ibrs_enabled = read_tunable("ibrs");
	tunables->retp_enabled = read_tunable("retp");
	tunables->ibpb_enabled = read_tunable("ibpb");
	tunables->ssbd_enabled = read_tunable("ssbd");
}

/* No file shows this one. "unavailable" is a kernel that was not booted with l1d_flush=on. */
static const char *l1d_flush_state(void)
{
	int state = prctl(GET_SPECULATION_CTRL, SPEC_L1D_FLUSH, 0, 0, 0);

	if (state < 0)
		return errno == EINVAL || errno == ENODEV ? "unavailable" : NULL;
	if (!(state & SPEC_PRCTL))
		return "unavailable";
	return state & SPEC_ENABLE ? "on" : "off";
}

static void read_task(struct task_facts *task)
{
	task->store_bypass = root_field(OWN_STATUS, "Speculation_Store_Bypass");
	task->indirect_branch = root_field(OWN_STATUS, "SpeculationIndirectBranch");
	task->seccomp = root_field(OWN_STATUS, "Seccomp");
	task->l1d_flush = l1d_flush_state();
}

/* The idle states that this CPU may enter, shallowest first. */
static int read_idle_states(struct machine_facts *facts, int cpu)
{
	const char *name;

	for (int i = 0; (name = root_text(SYS_CPU "/cpu%d/cpuidle/state%d/name", cpu, i)); i++) {
		long disabled = 0;

		root_read_long(&disabled, SYS_CPU "/cpu%d/cpuidle/state%d/disable", cpu, i);
		if (!disabled && list_add(facts->idle_states, name))
			return -ENOMEM;
	}
	return 0;
}

static void read_settings(struct machine_facts *facts, int cpu)
{
	long value;

	facts->smt = root_text(SYS_CPU "/smt/control");
	facts->governor = root_text(SYS_CPU "/cpu%d/cpufreq/scaling_governor", cpu);
	if (!root_read_long(&value, SYS_CPU "/intel_pstate/no_turbo"))
		facts->turbo = FLAG(!value);
	else if (!root_read_long(&value, SYS_CPU "/cpufreq/boost"))
		facts->turbo = FLAG(value);
	facts->idle_driver = root_text(SYS_CPU "/cpuidle/current_driver");
	facts->clocksource = root_text(CLOCKSOURCE);
	facts->transparent_hugepage = root_text("/sys/kernel/mm/transparent_hugepage/enabled");
}

int machine_read(struct machine *machine)
{
	struct machine_facts *facts = &machine->facts;
	int cpu, err;

	machine->topology = NULL;
	codec_init(&machine_facts_shape, facts);
	err = topology_read(&machine->topology);
	if (err)
		return err;
	cpu = topology_default_cpu(machine->topology);
	facts->stand_in = root_is_replaced() ? keep(root_prefix()) : NULL;
	read_kernel(facts);
	processor_read(facts, cpu);
	read_tunables(&facts->tunables);
	read_task(&facts->task);
	read_settings(facts, cpu);
	err = read_vulnerabilities(facts) ?: read_idle_states(facts, cpu);
	err = err ?: topology_describe(machine->topology, &facts->topology);
	err = err ?: state_derive(facts);
	if (err)
		machine_free(machine);
	return err;
}

void machine_free(struct machine *machine)
{
	codec_free(&machine_facts_shape, &machine->facts);
	topology_free(machine->topology);
	machine->topology = NULL;
}

bool machine_has_flag(const struct machine *machine, const char *cpuinfo_flag)
{
	return facts_has_flag(&machine->facts, cpuinfo_flag);
}

const char *machine_mitigation(const struct machine *machine, const char *key)
{
	return mitigation_mode(&machine->facts, key);
}

void machine_clocksource(char *name, size_t bytes)
{
	root_read(name, bytes, CLOCKSOURCE);
}
