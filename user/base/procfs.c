// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/error.h"
#include "base/procfs.h"

int procfs_stat(pid_t pid, struct task_stat *stat)
{
	double minor, major, user, system, reaped_user, reaped_system, started;
	double tick_seconds = 1.0 / sysconf(_SC_CLK_TCK);
	char path[64], text[1024], *fields;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "re");
	if (!file)
		return -ESRCH;
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);

	/* The name may hold spaces, newlines and brackets of its own. */
	fields = strrchr(text, ')');
	if (!fields ||
	    sscanf(fields,
		   ") %c %d %d %*s %*s %*s %*s %lf %*s %lf %*s %lf %lf %lf %lf %*s %*s "
		   "%ld %*s %lf",
		   &stat->state, &stat->parent, &stat->group, &minor, &major, &user, &system,
		   &reaped_user, &reaped_system, &stat->threads, &started) != 11)
		return -ESRCH;
	stat->pid = pid;
	stat->faults = minor + major;
	stat->cpu_seconds = (user + system) * tick_seconds;
	stat->reaped_cpu_seconds = (reaped_user + reaped_system) * tick_seconds;
	stat->kernel_seconds = (system + reaped_system) * tick_seconds;
	stat->started_seconds = started * tick_seconds;
	return 0;
}

/* Moves the root's descendants to the front, a generation at a time, and drops the rest. */
static void keep_descendants(pid_t root, struct task_list *list)
{
	size_t kept = 0;

	for (size_t next = 0; next <= kept; next++) {
		pid_t parent = next ? list->tasks[next - 1].pid : root;

		for (size_t i = kept; i < list->count; i++) {
			struct task_stat child = list->tasks[i];

			if (child.parent != parent)
				continue;
			list->tasks[i] = list->tasks[kept];
			list->tasks[kept++] = child;
		}
	}
	list->count = kept;
}

/* By each process's parent, since /proc/PID/task/TID/children is an optional feature. */
int procfs_descendants(pid_t root, struct task_list *list)
{
	struct pid_list all = { 0 };
	int err = procfs_list("/proc", &all);
	pid_t self = getpid();

	*list = (struct task_list){ .tasks = calloc(all.count + 1, sizeof(*list->tasks)) };
	if (!list->tasks)
		err = fail_no_memory();
	else if (!err && !all.count)
		err = fail(ENOENT, "cannot list the processes in /proc");
	for (size_t i = 0; !err && i < all.count; i++) {
		if (all.pids[i] != self && !procfs_stat(all.pids[i], &list->tasks[list->count]))
			list->count++;
	}
	free(all.pids);
	keep_descendants(root, list);
	return err;
}

double procfs_field(const char *path, const char *key)
{
	FILE *file = fopen(path, "re");
	double value = NAN;
	char line[256];

	if (!file)
		return NAN;
	while (isnan(value) && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, key, strlen(key)))
			value = strtod(line + strlen(key), NULL);
	}
	fclose(file);
	return value;
}

int pid_list_add(struct pid_list *list, pid_t pid)
{
	pid_t *item = array_push(list->pids, list->count);

	if (!item)
		return -ENOMEM;
	*item = pid;
	return 0;
}

int procfs_list(const char *directory, struct pid_list *list)
{
	DIR *entries = opendir(directory);
	const struct dirent *entry;
	int err = 0;

	if (!entries)
		return 0;
	while (!err && (entry = readdir(entries))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0)
			err = pid_list_add(list, pid);
	}
	closedir(entries);
	return err;
}
