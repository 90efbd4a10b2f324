// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "machine/root.h"
#include "mitigation/conditions.h"
#include "mitigation/words.h"
#include "profile/tasks.h"

/* Most kernels split CPU time by where the tick finds a task, and none ticks slower than this. */
#define TICKS_PER_SECOND 100

int tasks_note_control(struct profile *profile, const char *arm, bool forced)
{
	const char *state = forced ? CONTROL_FORCED : CONTROL_ON;

	list_for_each(control, profile->controls) {
		if (!same(control->name, arm))
			continue;
		control->value = forced ? state : control->value;
		return 0;
	}
	return list_add(profile->controls, (typeof(*profile->controls.items)){ arm, state });
}

static void look_at_thread(pid_t pid, pid_t tid, struct profile *profile)
{
	char file[64], store_bypass[64], indirect_branch[64];
	const struct machine_facts thread = { .task = { store_bypass, indirect_branch } };

	snprintf(file, sizeof(file), "/proc/%d/task/%d/status", pid, tid);
	root_read_field(store_bypass, sizeof(store_bypass), file, "Speculation_Store_Bypass");
	root_read_field(indirect_branch, sizeof(indirect_branch), file,
			"SpeculationIndirectBranch");
	if (task_has_ssbd(&thread))
		tasks_note_control(profile, "ssbd", has_word(store_bypass, "force"));
	if (task_has_ib(&thread))
		tasks_note_control(profile, "ib", has_word(indirect_branch, "force"));
}

void tasks_look_at(pid_t pid, struct profile *profile)
{
	struct pid_list threads = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	procfs_list(path, &threads);
	for (size_t i = 0; i < threads.count; i++)
		look_at_thread(pid, threads.pids[i], profile);
	free(threads.pids);
}

struct task_times tasks_look(const struct target *target, struct profile *profile)
{
	struct task_times times = { 0 };
	struct pid_list members;

	target_members(target, &members);
	for (size_t i = 0; i < members.count; i++) {
		struct task_stat process;

		tasks_look_at(members.pids[i], profile);
		if (procfs_stat(members.pids[i], &process))
			continue;
		times.cpu_seconds += process.cpu_seconds + process.reaped_cpu_seconds;
		times.kernel_seconds += process.kernel_seconds;
	}
	free(members.pids);
	return times;
}

struct task_times tasks_usage(const struct rusage *usage)
{
	return (struct task_times){ usage_cpu_seconds(usage),
				    usage->ru_stime.tv_sec + usage->ru_stime.tv_usec * 1e-6 };
}

void tasks_record_kernel_share(struct task_times before, struct task_times after,
			       struct profile *profile)
{
	double tracing = fmax(profile->tracing_seconds, 0), cpu = profile->cpu_seconds;
	double seen = after.cpu_seconds - before.cpu_seconds - tracing;
	double kernel = after.kernel_seconds - before.kernel_seconds;
	double ticks = cpu * TICKS_PER_SECOND, share, doubt;

	/* Tasks that join or leave bring their whole past with them, or take it away. */
	if (!(cpu > 0 && seen > 0) || kernel < 0 || seen > 1.2 * cpu + 2.0 / TICKS_PER_SECOND)
		return;
	share = fmin(fmax(kernel - tracing, 0) / seen, 1);
	doubt = 2 * sqrt(share * (1 - share) / ticks) + 3 / ticks + fmax(1 - seen / cpu, 0);
	profile->kernel_share =
		(struct estimate){ share, fmax(share - doubt, 0), fmin(share + doubt, 1) };
}
