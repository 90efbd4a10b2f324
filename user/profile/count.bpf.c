// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counts a workload's events. Whether a task belongs to it is settled once at each switch and kept
 * in the CPU's slot, so that a system call costs a look-up and a few additions.
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "profile/count.h"
#include "profile/file_kind.bpf.h"
#include "profile/kernel_types.bpf.h"

#define MAX_DEPTH 32 /* of PID namespaces, by the kernel's limit; and of cgroups, by ours */
#define DELAY_CLOCK_READS 4
#define RECOVERY_NS 3000000 /* after which an intrusion has left no trace */
/* Finding a file is slow, so after a CPU's first transfers only some small ones are looked at. */
#define FIRST_TRANSFERS 512
#define ONE_TRANSFER_IN 8
#define SMALL_BYTES 4096
#define OPAQUE(variable) asm volatile("" : "+r"(variable))

char LICENSE[] SEC("license") = "GPL";

const volatile __u32 pid_namespace; /* the loader's inode number; 0 for the initial one */
const volatile __u64 cgroup_id; /* 0 follows processes */
const volatile int cgroup_controller; /* of a version 1 hierarchy; -1 for version 2 */
const volatile __u32 time_slices;

struct shared shared;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct cpu_slot);
} slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, ROLE_PAGES);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, ROLE_PAGE_BYTES);
} roles SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(max_entries, MAX_SLICES);
	__uint(value_size, sizeof(struct slice));
} slices SEC(".maps");

/* The process's id as the loader knows it, which inside a container is not tgid; or 0. */
static __always_inline __u32 process_id(struct task_struct *task, __u32 tgid)
{
	struct pid *pid;
	unsigned int level;

	if (!pid_namespace)
		return tgid;
	pid = BPF_CORE_READ(task, group_leader, thread_pid);
	level = BPF_CORE_READ(pid, level);
	for (unsigned int i = 1; i <= MAX_DEPTH && i <= level; i++) {
		struct upid *upid = (void *)pid + bpf_core_field_offset(pid->numbers) +
				    i * bpf_core_type_size(struct upid);

		if (BPF_CORE_READ(upid, ns, ns.inum) == pid_namespace)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

static __always_inline __u8 *role_byte(struct task_struct *task, __u32 tgid)
{
	__u32 id = process_id(task, tgid), page_number = id / ROLE_PAGE_BYTES;
	__u8 *page = bpf_map_lookup_elem(&roles, &page_number);

	if (!page || !id)
		return NULL;
	/* The verifier refuses the addition if the compiler moves it before the test. */
	OPAQUE(page);
	return page + id % ROLE_PAGE_BYTES;
}

static __always_inline int in_cgroup(struct task_struct *task)
{
	struct css_set *set = BPF_CORE_READ(task, cgroups);
	struct cgroup_subsys_state *state;
	struct cgroup *cgroup;

	if (cgroup_controller < 0) {
		cgroup = BPF_CORE_READ(set, dfl_cgrp);
	} else {
		bpf_probe_read_kernel(&state, sizeof(state),
				      (void *)set + bpf_core_field_offset(set->subsys) +
					      cgroup_controller * sizeof(state));
		cgroup = BPF_CORE_READ(state, cgroup);
	}
	for (int i = 0; i < MAX_DEPTH && cgroup; i++) {
		if (BPF_CORE_READ(cgroup, kn, id) == cgroup_id)
			return 1;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return 0;
}

static __always_inline __u8 role_of(struct task_struct *task, __u32 tgid)
{
	__u8 *byte = role_byte(task, tgid);
	__u8 role = byte ? *byte : ROLE_NONE;

	/* The idle tasks are in the root cgroup. */
	if (role == ROLE_NONE && cgroup_id && tgid && in_cgroup(task))
		return ROLE_WORKLOAD;
	return role;
}

/* Starts or stops the workload's clock, as the CPU's new task requires, and reads it. */
static __always_inline __u64 set_role(struct cpu_slot *slot, __u8 role)
{
	__s64 clock = slot->clock, runs = role == ROLE_WORKLOAD;
	__u64 now_ns = runs || clock & 1 ? bpf_ktime_get_ns() : 0;
	__u64 cpu_ns = clock_cpu_ns(clock, now_ns);

	slot->role = role;
	slot->clock = (cpu_ns - (runs ? now_ns : 0)) << 1 | runs;
	return cpu_ns;
}

static __always_inline void look_at_current(struct cpu_slot *slot)
{
	__u64 ids = bpf_get_current_pid_tgid();
	__u8 role = role_of((void *)bpf_get_current_task(), ids >> 32);

	slot->generation = shared.generation;
	if (role != slot->role || slot->tid != (__u32)ids) {
		slot->tid = ids;
		slot->came_with_mm = 0;
		slot->extra_at_start_ns = 0;
		set_role(slot, role);
	}
}

static __always_inline struct cpu_slot *this_slot(void)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_slot *slot = bpf_map_lookup_elem(&slots, &cpu);

	if (!slot || !shared.generation)
		return NULL;
	/* Now and then a switch goes unreported, so the slot may be about another task. */
	if (slot->generation != shared.generation || slot->tid != (__u32)bpf_get_current_pid_tgid())
		look_at_current(slot);
	return slot;
}

static __always_inline int count(enum seen_event event)
{
	struct cpu_slot *slot = this_slot();

	if (slot && slot->role == ROLE_WORKLOAD)
		slot->events[event]++;
	return 0;
}

static __always_inline void next_block(struct cpu_slot *slot, struct call_counts *calls)
{
	struct block_sums *sums = calls->delaying ? &calls->delayed : &calls->plain;
	volatile __s64 *clock = &slot->clock;
	__s64 reading = *clock;
	__u64 cpu_ns = clock_cpu_ns(reading, bpf_ktime_get_ns());

	/* Preempted between the two reads, so the time includes another task's: drop the block. */
	if (*clock != reading) {
		calls->window = 0;
		calls->delaying = 0;
		return;
	}
	/* A block that began in an earlier window has spanned a gap. */
	if (calls->window == shared.window) {
		sums->calls += BLOCK_CALLS;
		sums->cpu_ns += cpu_ns - calls->block_start_ns;
	}
	calls->window = shared.window;
	calls->block_start_ns = cpu_ns;
	calls->block_left = BLOCK_CALLS;
	/* At random, so that the blocks cannot fall in step with a loop of the workload's. */
	calls->delaying = (bpf_get_prandom_u32() & 3) == 0 && slot->role == ROLE_WORKLOAD;
}

static __always_inline void delay(struct call_counts *calls)
{
	__u64 start_ns = bpf_ktime_get_ns(), end_ns = start_ns;

	for (int i = 1; i < DELAY_CLOCK_READS; i++)
		end_ns = bpf_ktime_get_ns();
	count_delay(calls, (end_ns - start_ns) * DELAY_CLOCK_READS / (DELAY_CLOCK_READS - 1));
}

/* Those have numbers of their own. */
static __always_inline int is_32_bit_call(const struct pt_regs *regs)
{
	struct task_struct *task;

	/* The quick answer: a 64-bit SYSCALL leaves its return address in RCX, unless under FRED.
	 */
	if (regs->cx == regs->ip)
		return 0;
	task = (void *)bpf_get_current_task();
	return BPF_CORE_READ(task, thread_info.status) & TS_COMPAT;
}

SEC("tp_btf/sys_enter")
int spectoll_call(__u64 *arguments)
{
	struct pt_regs *regs = (void *)arguments[0];
	struct cpu_slot *slot = this_slot();
	__u64 number = arguments[1];
	struct call_counts *calls;

	if (!slot || (slot->role != ROLE_WORKLOAD && slot->role != ROLE_SELF))
		return 0;
	calls = slot->role == ROLE_SELF ? &slot->calls[1] : &slot->calls[0];
	calls->total++;

	if (is_32_bit_call(regs))
		number = SYSCALL_32_BIT;
	else if (number >= SYSCALL_32_BIT)
		number = SYSCALL_INVALID;
	/* The mask is for the verifier, and the barrier keeps the compiler from dropping it. */
	OPAQUE(number);
	number &= SYSCALL_SLOTS - 1;

	if (!shared.window) {
		calls->by_number[0][number]++;
		return 0;
	}
	calls->by_number[1][number]++;
	if (slot->role == ROLE_SELF && number == SELF_DELAYED_CALL)
		delay(calls);
	if (calls->window != shared.window || !--calls->block_left)
		next_block(slot, calls);
	if (calls->delaying)
		delay(calls);
	return 0;
}

SEC("tp_btf/sys_exit")
int spectoll_return(__u64 *arguments)
{
	struct pt_regs *regs = (void *)arguments[0];
	__u64 transfer = transfer_of(regs->orig_ax), kind, weight = 1;
	__s64 bytes = arguments[1];
	struct transfer_sums *sums;
	struct cpu_slot *slot;

	if (transfer == TRANSFERS)
		return 0;
	slot = this_slot();
	if (!slot || slot->role != ROLE_WORKLOAD)
		return 0;
	if (transfer != TRANSFER_LIST && bytes < SMALL_BYTES &&
	    slot->transfers_seen++ >= FIRST_TRANSFERS) {
		if (bpf_get_prandom_u32() % ONE_TRANSFER_IN)
			return 0;
		weight = ONE_TRANSFER_IN;
	}
	if (is_32_bit_call(regs))
		return 0;
	if (transfer == TRANSFER_STAT)
		kind = stat_kind(regs, bytes);
	else
		kind = bytes > 0 ? file_kind(regs->di) : FILE_NOTHING;
	/* For the verifier. */
	OPAQUE(transfer);
	OPAQUE(kind);
	if (transfer >= TRANSFERS || kind >= FILE_KINDS)
		return 0;
	sums = shared.window ? &slot->transfers[1][transfer][kind] :
			       &slot->transfers[0][transfer][kind];
	sums->calls += weight;
	sums->bytes += bytes > 0 ? bytes * weight : 0;
	return 0;
}

static __always_inline void end_slice(struct cpu_slot *slot)
{
	__u64 ns = bpf_ktime_get_ns() - slot->slice_start_ns;
	struct slice slice = { ns >> 32 ? ~0U : ns, slot->slice_program, slot->slice_intruder };

	slot->slice_start_ns = 0;
	bpf_map_push_elem(&slices, &slice, BPF_ANY);
}

/* This tracepoint comes before the change of address space, so the slice includes any flush. */
static __always_inline void begin_slice(struct cpu_slot *slot, struct task_struct *task)
{
	struct program *program;
	__u64 name[2] = { 0 }, now_ns;
	__u64 index;

	bpf_core_read_str(name, sizeof(name), &task->comm);
	index = ((name[0] ^ name[1] * 31) * 0x9e3779b97f4a7c15 >> 40) & ~1;
	if (slot->own_entries < WARM_ENTRIES) {
		slot->own_entries++;
		index++;
	}
	OPAQUE(index);
	index %= PROGRAM_SLOTS;
	program = &shared.programs[index];
	if (!program->entries)
		__builtin_memcpy(program->name, name, sizeof(name));
	__sync_fetch_and_add(&program->entries, 1);

	/* Undisturbed slices are chosen by the clock too, so that all samples share one bias. */
	now_ns = bpf_ktime_get_ns();
	if (!slot->intruder && now_ns < slot->next_quiet_slice_ns)
		return;
	slot->next_quiet_slice_ns =
		now_ns + RECOVERY_NS + bpf_get_prandom_u32() % (RECOVERY_NS / 2);
	slot->slice_program = index;
	slot->slice_intruder = slot->intruder;
	slot->slice_start_ns = now_ns;
}

static __always_inline int is_runnable(struct task_struct *task)
{
	if (bpf_core_field_exists(task->__state))
		return !task->__state;
	return !BPF_CORE_READ((struct task_struct___old *)task, state);
}

SEC("tp_btf/sched_switch")
int spectoll_switch(__u64 *arguments)
{
	struct task_struct *prev = (void *)arguments[1], *next = (void *)arguments[2];
	__u64 prev_mm = (__u64)prev->mm, next_mm = (__u64)next->mm, cpu_ns;
	struct cpu_slot *slot = this_slot();
	__u8 role;

	if (!slot)
		return 0;
	if (slot->slice_start_ns)
		end_slice(slot);
	if (slot->role == ROLE_WORKLOAD) {
		slot->events[SEEN_SWITCH]++;
		slot->events[SEEN_SLEEP] += !(__u8)arguments[0] && !is_runnable(prev);
		slot->task_flags |= prev->atomic_flags;
	}
	if (slot->role >= ROLE_CONTROL) {
		/* A flush is not undone by a control that happens to follow it. */
		if (slot->role > slot->intruder)
			slot->intruder = slot->role;
	} else if (prev_mm || slot->came_with_mm || slot->role == ROLE_WORKLOAD) {
		/* A task that has exited has none, and so differs from whichever comes next. */
		slot->last_mm = prev_mm;
		slot->last_role = slot->role;
		slot->intruder = ROLE_NONE;
		if (slot->role != ROLE_WORKLOAD)
			slot->own_entries = 0;
	}

	role = role_of(next, next->tgid);
	slot->tid = next->pid;
	slot->came_with_mm = next->mm != NULL;
	cpu_ns = set_role(slot, role);
	if (slot->extra_at_start_ns)
		slot->accounted_extra_ns +=
			prev->se.sum_exec_runtime - cpu_ns - slot->extra_at_start_ns;
	slot->extra_at_start_ns = role == ROLE_WORKLOAD ? next->se.sum_exec_runtime - cpu_ns : 0;

	/* A kernel thread borrows the address space that it finds. */
	if (!next_mm || next_mm == slot->last_mm || role >= ROLE_CONTROL)
		return 0;
	if (slot->last_role == ROLE_WORKLOAD)
		slot->events[SEEN_SPACE_EXIT]++;
	if (role == ROLE_WORKLOAD) {
		slot->events[SEEN_SPACE_ENTRY]++;
		if (time_slices)
			begin_slice(slot, next);
	}
	return 0;
}

/* Every new process is written, which also clears what an earlier owner of its id left. */
SEC("tp_btf/sched_process_fork")
int spectoll_fork(__u64 *arguments)
{
	struct task_struct *parent = (void *)arguments[0], *child = (void *)arguments[1];
	__u8 *from, *to;

	if (parent->tgid == child->tgid)
		return 0;
	from = role_byte(parent, parent->tgid);
	to = role_byte(child, child->tgid);
	if (to)
		*to = from && *from == ROLE_WORKLOAD ? ROLE_WORKLOAD : ROLE_NONE;
	return 0;
}

SEC("tp_btf/sched_process_exec")
int spectoll_exec(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	__u8 *role = role_byte(task, task->tgid);
	struct cpu_slot *slot = this_slot();

	if (slot && role && *role == ROLE_HELD) {
		*role = ROLE_WORKLOAD;
		look_at_current(slot);
	}
	return 0;
}

/* A task may join or leave the cgroup while it runs, on any CPU. */
SEC("raw_tp")
int spectoll_move(void *context)
{
	if (shared.generation)
		__sync_fetch_and_add(&shared.generation, 1);
	return 0;
}

SEC("raw_tp")
int spectoll_wake(void *context)
{
	return count(SEEN_WAKEUP);
}

SEC("raw_tp")
int spectoll_ufault(void *context)
{
	return count(SEEN_USER_FAULT);
}

SEC("raw_tp")
int spectoll_kfault(void *context)
{
	return count(SEEN_KERNEL_FAULT);
}

SEC("raw_tp")
int spectoll_irq(void *context)
{
	struct cpu_slot *slot = this_slot();

	if (slot) {
		slot->interrupts++;
		slot->events[SEEN_INTERRUPT] += slot->role == ROLE_WORKLOAD;
	}
	return 0;
}
