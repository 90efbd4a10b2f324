// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"
#include "profile/tracer.h"
#include "stats/stats.h"

#include "count.skel.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU
#define ROLE_BYTES ((size_t)ROLE_PAGES * ROLE_PAGE_BYTES)
#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define DELAY_BATCHES 5
#define DELAY_CALLS 16

/* Device interrupts share one tracepoint; each of the APIC's vectors has its own. */
static const char *const interrupt_tracepoints[] = {
	"local_timer_entry",	  "irq_handler_entry",		"reschedule_entry",
	"call_function_entry",	  "call_function_single_entry", "irq_work_entry",
	"x86_platform_ipi_entry",
};

struct tracer {
	struct count_bpf *bpf;
	volatile struct cpu_slot *slots;
	volatile __u8 *roles;
	int cpu_count;
	double clock_offset_ns; /* our monotonic clock less the BPF program's */
	bool follows_cgroup;
	bool lacks[SEEN_KINDS];
	int call_links[2]; /* entry and exit; -1 while detached */
	int links[ARRAY_SIZE(interrupt_tracepoints) + 7];
	size_t link_count;
};

/* libbpf's many lines would bury our one. */
static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level != LIBBPF_DEBUG && getenv("SPECTOLL_BPF_LOG") ?
		       vfprintf(stderr, format, arguments) :
		       0;
}

static int explain(int code, const char *step)
{
	if (code == EPERM)
		return fail(code, "BPF is not permitted; run as root, or with CAP_BPF and "
				  "CAP_PERFMON");
	if (access(KERNEL_BTF, R_OK))
		return fail(code, "this kernel has no " KERNEL_BTF "; build it with "
				  "CONFIG_DEBUG_INFO_BTF");
	return fail(code,
		    "cannot %s the BPF program: %s; it needs CONFIG_BPF_EVENTS and "
		    "CONFIG_FTRACE_SYSCALLS, and SPECTOLL_BPF_LOG=1 shows libbpf's log",
		    step, strerror(code));
}

static void *map_shared(const struct bpf_map *map, size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static size_t slot_bytes(const struct tracer *tracer)
{
	return tracer->cpu_count * sizeof(struct cpu_slot);
}

static int load(struct tracer *tracer, const struct target *target, bool time_slices)
{
	struct count_bpf *bpf;
	struct stat namespace;
	int controller = -1, err;

	tracer->cpu_count = libbpf_num_possible_cpus();
	if (tracer->cpu_count < 0)
		return fail(-tracer->cpu_count, "cannot read /sys/devices/system/cpu/possible");
	bpf = tracer->bpf = count_bpf__open();
	if (!bpf)
		return explain(errno, "open");
	if (target->cgroup_v1) {
		controller = tracer_cgroup_controller(target);
		if (controller < 0)
			return controller;
	}
	if (!stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != INITIAL_PID_NAMESPACE)
		bpf->rodata->pid_namespace = namespace.st_ino;
	bpf->rodata->cgroup_id = target->cgroup_id;
	bpf->rodata->cgroup_controller = controller;
	bpf->rodata->time_slices = time_slices;

	err = bpf_map__set_max_entries(bpf->maps.slots, tracer->cpu_count) ?: count_bpf__load(bpf);
	if (err)
		return explain(-err, "load");
	tracer->slots = map_shared(bpf->maps.slots, slot_bytes(tracer));
	tracer->roles = map_shared(bpf->maps.roles, ROLE_BYTES);
	return tracer->slots && tracer->roles ? 0 : fail_errno("cannot map the BPF counters");
}

/* BPF knows no time namespace. The file tells of our children's, which may not be ours. */
static double time_namespace_offset_ns(void)
{
	struct stat ours, childrens;
	double seconds, ns;
	FILE *offsets;
	bool found;

	if (stat("/proc/self/ns/time", &ours) ||
	    stat("/proc/self/ns/time_for_children", &childrens) || ours.st_ino != childrens.st_ino)
		return 0;
	offsets = fopen("/proc/self/timens_offsets", "re");
	if (!offsets)
		return 0;
	found = fscanf(offsets, "monotonic %lf %lf", &seconds, &ns) == 2;
	fclose(offsets);
	return found ? seconds * 1e9 + ns : 0;
}

int tracer_open(const struct target *target, bool time_slices, struct tracer **opened)
{
	struct tracer *tracer = calloc(1, sizeof(*tracer));
	int err;

	if (!tracer)
		return fail_no_memory();
	tracer->call_links[0] = tracer->call_links[1] = -1;
	tracer->follows_cgroup = target->cgroup;
	tracer->clock_offset_ns = time_namespace_offset_ns();
	libbpf_set_print(print_libbpf);
	/* Before 1.0 this is what gives negative errors, and raises RLIMIT_MEMLOCK for 5.10. */
	libbpf_set_strict_mode(LIBBPF_STRICT_ALL);
	err = load(tracer, target, time_slices);
	if (err)
		tracer_close(tracer);
	else
		*opened = tracer;
	return err;
}

void tracer_close(struct tracer *tracer)
{
	if (!tracer)
		return;
	tracer_trace_calls(tracer, false);
	while (tracer->link_count)
		close(tracer->links[--tracer->link_count]);
	if (tracer->roles)
		munmap((void *)tracer->roles, ROLE_BYTES);
	if (tracer->slots)
		munmap((void *)tracer->slots, slot_bytes(tracer));
	count_bpf__destroy(tracer->bpf);
	free(tracer);
}

/* A typed program names its tracepoint itself, and takes NULL. */
static int attach(struct tracer *tracer, const struct bpf_program *program, const char *tracepoint)
{
	int link = bpf_raw_tracepoint_open(tracepoint, bpf_program__fd(program));

	if (link < 0)
		return link;
	tracer->links[tracer->link_count++] = link;
	return 0;
}

int tracer_attach(struct tracer *tracer)
{
	const typeof(tracer->bpf->progs) *programs = &tracer->bpf->progs;
	int err = attach(tracer, programs->spectoll_fork, NULL)		?:
			  attach(tracer, programs->spectoll_exec, NULL) ?:
			  attach(tracer, programs->spectoll_switch, NULL);

	err = err ?: attach(tracer, programs->spectoll_wake, "sched_waking");
	if (!err && tracer->follows_cgroup)
		err = attach(tracer, programs->spectoll_move, "cgroup_attach_task");
	if (err)
		return explain(-err, "attach");

	tracer->lacks[SEEN_USER_FAULT] =
		attach(tracer, programs->spectoll_ufault, "page_fault_user");
	tracer->lacks[SEEN_KERNEL_FAULT] =
		attach(tracer, programs->spectoll_kfault, "page_fault_kernel");
	for (size_t i = 0; i < ARRAY_SIZE(interrupt_tracepoints); i++) {
		err = attach(tracer, programs->spectoll_irq, interrupt_tracepoints[i]);
		/* A kernel without one of the vectors takes no such interrupt. All have a timer. */
		if (err && (err != -ENOENT || i == 0))
			tracer->lacks[SEEN_INTERRUPT] = true;
	}
	return 0;
}

void tracer_set_role(struct tracer *tracer, pid_t pid, enum role role)
{
	if (pid > 0 && (size_t)pid < ROLE_BYTES)
		tracer->roles[pid] = role;
}

void tracer_start(struct tracer *tracer)
{
	__atomic_add_fetch(&tracer->bpf->bss->shared.generation, 1, __ATOMIC_SEQ_CST);
}

int tracer_trace_calls(struct tracer *tracer, bool on)
{
	const struct bpf_program *programs[ARRAY_SIZE(tracer->call_links)] = { 0 };

	if (on) {
		programs[0] = tracer->bpf->progs.spectoll_call;
		programs[1] = tracer->bpf->progs.spectoll_return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		int *link = &tracer->call_links[i];

		if (on && *link < 0) {
			*link = bpf_raw_tracepoint_open(NULL, bpf_program__fd(programs[i]));
			if (*link < 0)
				return explain(errno, "attach");
		} else if (!on && *link >= 0) {
			close(*link);
			*link = -1;
		}
	}
	return 0;
}

void tracer_set_window(struct tracer *tracer, unsigned int number)
{
	__atomic_store_n(&tracer->bpf->bss->shared.window, number, __ATOMIC_SEQ_CST);
}

static double missed_calls(const struct tracer *tracer)
{
	int program = bpf_program__fd(tracer->bpf->progs.spectoll_call);
	struct bpf_prog_info info = { 0 };
	__u32 bytes = sizeof(info);

	return bpf_obj_get_info_by_fd(program, &info, &bytes) ? 0 : info.recursion_misses;
}

void tracer_read(const struct tracer *tracer, struct reading *reading)
{
	*reading = (struct reading){ .missed = missed_calls(tracer) };
	reading->wall_ns = now_seconds() * 1e9;
	for (int cpu = 0; cpu < tracer->cpu_count; cpu++) {
		const volatile struct cpu_slot *slot = &tracer->slots[cpu];
		const volatile struct call_counts *calls = &slot->calls[0];
		__s64 clock = slot->clock;
		/* The time is read after the clock word, which must not lie in its future. */
		double now_ns = clock & 1 ? now_seconds() * 1e9 - tracer->clock_offset_ns : 0;

		reading->cpu_ns += (__s64)clock_cpu_ns(clock, now_ns);
		reading->accounted_extra_ns += slot->accounted_extra_ns;
		reading->calls += calls->total;
		reading->plain_calls += calls->plain.calls;
		reading->plain_ns += calls->plain.cpu_ns;
		reading->delayed_calls += calls->delayed.calls;
		reading->delayed_ns += calls->delayed.cpu_ns;
		reading->delays += calls->delays;
		reading->delay_ns += calls->delay_ns;
		for (int event = 0; event < SEEN_KINDS; event++)
			reading->events[event] += tracer->lacks[event] ? NAN : slot->events[event];
	}
}

static double own_delays_ns(const struct tracer *tracer)
{
	double sum = 0;

	for (int cpu = 0; cpu < tracer->cpu_count; cpu++)
		sum += ((const volatile struct cpu_slot *)tracer->slots)[cpu].calls[1].delay_ns;
	return sum;
}

double tracer_time_own_delay(const struct tracer *tracer)
{
	double batches[DELAY_BATCHES];

	for (int batch = 0; batch < DELAY_BATCHES; batch++) {
		double before = own_delays_ns(tracer);

		for (int call = 0; call < DELAY_CALLS; call++)
			syscall(SELF_DELAYED_CALL);
		batches[batch] = (own_delays_ns(tracer) - before) / DELAY_CALLS;
	}
	stats_sort(batches, DELAY_BATCHES);
	return stats_median(batches, DELAY_BATCHES);
}

double tracer_calls_of(const struct tracer *tracer, int number, bool in_windows)
{
	double calls = 0;

	for (int cpu = 0; cpu < tracer->cpu_count; cpu++)
		calls += tracer->slots[cpu].calls[0].by_number[in_windows][number];
	return calls;
}

struct transfer_sums tracer_transfers_of(const struct tracer *tracer, enum transfer transfer,
					 enum file_kind kind, bool in_windows)
{
	struct transfer_sums sums = { 0 };

	for (int cpu = 0; cpu < tracer->cpu_count; cpu++) {
		sums.calls += tracer->slots[cpu].transfers[in_windows][transfer][kind].calls;
		sums.bytes += tracer->slots[cpu].transfers[in_windows][transfer][kind].bytes;
	}
	return sums;
}

double tracer_all_interrupts(const struct tracer *tracer)
{
	double interrupts = 0;

	for (int cpu = 0; cpu < tracer->cpu_count; cpu++)
		interrupts += tracer->slots[cpu].interrupts;
	return tracer->lacks[SEEN_INTERRUPT] ? NAN : interrupts;
}

uint64_t tracer_task_flags(const struct tracer *tracer)
{
	uint64_t flags = 0;

	for (int cpu = 0; cpu < tracer->cpu_count; cpu++)
		flags |= tracer->slots[cpu].task_flags;
	return flags;
}

bool tracer_next_slice(struct tracer *tracer, struct slice *slice)
{
	return !bpf_map_lookup_and_delete_elem(bpf_map__fd(tracer->bpf->maps.slices), NULL, slice);
}

const struct program *tracer_programs(const struct tracer *tracer)
{
	return tracer->bpf->bss->shared.programs;
}

int tracer_pick_cpu(const struct tracer *tracer, uint64_t random)
{
	uint64_t total = 0;

	for (int cpu = 0; cpu < tracer->cpu_count; cpu++)
		total += tracer->slots[cpu].events[SEEN_SPACE_ENTRY];
	if (!total)
		return -1;
	random %= total;
	for (int cpu = 0; cpu < tracer->cpu_count; cpu++) {
		uint64_t entries = tracer->slots[cpu].events[SEEN_SPACE_ENTRY];

		if (random < entries)
			return cpu;
		random -= entries;
	}
	return -1;
}
