/* SPDX-License-Identifier: GPL-2.0-only */
/* Live tasks, as /proc shows them. No stand-in root applies: these are the tasks we follow. */
#ifndef SPECTOLL_BASE_PROCFS_H
#define SPECTOLL_BASE_PROCFS_H

#include <stddef.h>
#include <sys/types.h>

struct task_stat {
	char state;
	pid_t pid, parent, group;
	long threads;
	double faults, cpu_seconds;
	double reaped_cpu_seconds; /* of the children that it has waited for */
	double kernel_seconds; /* the part of those two that was spent there */
	double started_seconds; /* since boot */
};

/* The caller frees the array of either list. */
struct task_list {
	struct task_stat *tasks;
	size_t count;
};

struct pid_list {
	pid_t *pids;
	size_t count;
};

/* Reads a whole process's figures. */
int procfs_stat(pid_t pid, struct task_stat *stat);

/* The processes below one, parents first; never this one or, from above, those below it. */
int procfs_descendants(pid_t root, struct task_list *list);

/* The number after a key at the start of a line, or NAN. */
double procfs_field(const char *path, const char *key);

/* Appends the directory's numeric names. One that has vanished is empty. */
int procfs_list(const char *directory, struct pid_list *list);

int pid_list_add(struct pid_list *list, pid_t pid);

#endif
