// SPDX-License-Identifier: GPL-2.0-only
/* Counts without BPF: a command by its resource usage, and anything else by polling /proc. */
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/procfs.h"
#include "profile/counter.h"

#define POLL_NS 100e6

enum figure_index {
	CPU_SECONDS,
	FAULTS,
	SWITCHES,
	FIGURE_COUNT,
};

/* A thread's switches; for a leader, also its whole process's time and faults. */
struct task {
	pid_t tid;
	double figures[FIGURE_COUNT];
};

struct poll {
	struct task *tasks; /* by ascending id */
	size_t count;
};

struct fallback {
	struct counter counter;
	struct target target;
	const char *reason;
	struct poll last;
	double last_uptime_seconds;
	double totals[FIGURE_COUNT];
};

static int by_tid(const void *a, const void *b)
{
	return ((const struct task *)a)->tid - ((const struct task *)b)->tid;
}

static int poll_process(pid_t pid, struct poll *poll, double *started_seconds)
{
	struct pid_list threads = { 0 };
	struct task_stat process;
	char path[96];
	int err;

	if (procfs_stat(pid, &process))
		return 0;
	*started_seconds = process.started_seconds;
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	err = procfs_list(path, &threads);
	for (size_t i = 0; !err && i < threads.count; i++) {
		struct task *task = array_push(poll->tasks, poll->count);

		if (!task) {
			err = -ENOMEM;
			break;
		}
		task->tid = threads.pids[i];
		snprintf(path, sizeof(path), "/proc/%d/task/%d/status", pid, task->tid);
		task->figures[SWITCHES] = procfs_field(path, "voluntary_ctxt_switches:") +
					  procfs_field(path, "nonvoluntary_ctxt_switches:");
		if (task->tid == pid) {
			task->figures[CPU_SECONDS] = process.cpu_seconds;
			task->figures[FAULTS] = process.faults;
		}
	}
	free(threads.pids);
	return err;
}

/* A task seen for the first time counts from its birth, unless it is old and has only joined. */
static void add_growth(struct fallback *self, const struct task *task, bool newborn)
{
	const struct task *before = NULL;

	if (self->last.count)
		before = bsearch(task, self->last.tasks, self->last.count, sizeof(*task), by_tid);
	for (int i = 0; i < FIGURE_COUNT && (before || newborn); i++)
		self->totals[i] += fmax(task->figures[i] - (before ? before->figures[i] : 0), 0);
}

static bool was_member(const struct fallback *self, pid_t pid)
{
	return self->last.count && bsearch(&(struct task){ .tid = pid }, self->last.tasks,
					   self->last.count, sizeof(struct task), by_tid);
}

static int poll_members(struct fallback *self)
{
	double uptime_seconds = procfs_field("/proc/uptime", "");
	struct pid_list members;
	struct poll now = { 0 };
	int err = target_members(&self->target, &members);

	for (size_t i = 0; !err && i < members.count; i++) {
		double started_seconds = 0;
		size_t first = now.count;
		bool newborn;

		err = poll_process(members.pids[i], &now, &started_seconds);
		newborn = was_member(self, members.pids[i]) ||
			  started_seconds >= self->last_uptime_seconds;
		for (size_t j = first; j < now.count; j++)
			add_growth(self, &now.tasks[j], newborn);
	}
	free(members.pids);
	if (now.count)
		qsort(now.tasks, now.count, sizeof(*now.tasks), by_tid);
	free(self->last.tasks);
	self->last = now;
	self->last_uptime_seconds = uptime_seconds;
	return err;
}

static int start(struct counter *counter, const struct target *target)
{
	struct fallback *self = (struct fallback *)counter;

	self->target = *target;
	self->last_uptime_seconds = INFINITY;
	return target->command ? 0 : poll_members(self);
}

static int step(struct counter *counter, double *wait_ns)
{
	struct fallback *self = (struct fallback *)counter;

	*wait_ns = POLL_NS;
	return self->target.command ? 0 : poll_members(self);
}

static int stop(struct counter *counter, const struct rusage *usage, struct profile *profile)
{
	struct fallback *self = (struct fallback *)counter;
	bool command = self->target.command;
	double *totals = self->totals;
	int err = command ? 0 : poll_members(self);

	if (err)
		return err;
	if (command) {
		totals[CPU_SECONDS] = usage ? usage_cpu_seconds(usage) : NAN;
		totals[FAULTS] = usage ? (double)usage->ru_minflt + usage->ru_majflt : NAN;
		totals[SWITCHES] = usage ? (double)usage->ru_nvcsw + usage->ru_nivcsw : NAN;
	}
	profile->source = command ? SOURCE_RUSAGE : SOURCE_PROC;
	profile->cpu_seconds = totals[CPU_SECONDS];
	profile->events.context_switches = totals[SWITCHES];
	profile->events.page_faults = totals[FAULTS];
	profile->missing = self->reason;
	return 0;
}

static void free_counter(struct counter *counter)
{
	struct fallback *self = (struct fallback *)counter;

	free(self->last.tasks);
	free(self);
}

int counter_open_fallback(const char *reason, struct counter **counter)
{
	struct fallback *self = calloc(1, sizeof(*self));

	if (!self)
		return fail_no_memory();
	self->counter = (struct counter){ start, step, stop, free_counter, NULL };
	self->reason = keep(reason);
	*counter = &self->counter;
	return 0;
}
