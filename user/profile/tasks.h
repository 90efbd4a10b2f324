/* SPDX-License-Identifier: GPL-2.0-only */
/* What /proc says of a workload's own tasks: their speculation controls, and their kernel time. */
#ifndef SPECTOLL_PROFILE_TASKS_H
#define SPECTOLL_PROFILE_TASKS_H

#include <sys/resource.h>

#include "profile/target.h"
#include "result/profile.h"

struct task_times {
	double cpu_seconds, kernel_seconds;
};

int tasks_note_control(struct profile *profile, const char *arm, bool forced);

/* Notes the controls that the process's threads have on. */
void tasks_look_at(pid_t pid, struct profile *profile);
/* The same for every member, whose times it adds up. */
struct task_times tasks_look(const struct target *target, struct profile *profile);
struct task_times tasks_usage(const struct rusage *usage);

/* The profile must have its CPU time already. */
void tasks_record_kernel_share(struct task_times before, struct task_times after,
			       struct profile *profile);

#endif
