// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "app/keeper.h"
#include "base/array.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/procfs.h"

#define GRACE_SECONDS 3 /* from SIGTERM to SIGKILL */
#define KILL_SECONDS 30 /* for a killed process to free its memory and go */
/* timeout(1) and shells signal a process and its group, so one request can arrive twice. */
#define ECHO_SECONDS 1
#define MAX_SCANS 8

static const char *const step_names[STEP_KINDS] = { "the set-up", "the command", "the tear-down" };

int keeper_init(struct keeper *keeper, const struct arm *arm, double timeout_seconds,
		const sigset_t *step_mask)
{
	sigset_t watched;

	*keeper = (struct keeper){ .arm = arm,
				   .timeout_seconds = timeout_seconds,
				   .step_mask = *step_mask,
				   .signal_fd = -1 };
	for (int i = 0; i < STEP_KINDS; i++)
		keeper->steps[i].output = (struct capture)CAPTURE_CLOSED;
	sigemptyset(&watched);
	sigaddset(&watched, SIGCHLD);
	sigaddset(&watched, SIGTERM);
	sigprocmask(SIG_BLOCK, &watched, NULL);
	keeper->signal_fd = signalfd(-1, &watched, SFD_NONBLOCK | SFD_CLOEXEC);
	if (keeper->signal_fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1UL))
		return fail_errno("cannot watch over the command");
	return 0;
}

void keeper_free(struct keeper *keeper)
{
	for (int i = 0; i < STEP_KINDS; i++)
		capture_close(&keeper->steps[i].output);
	if (keeper->signal_fd >= 0)
		close(keeper->signal_fd);
}

/* Returns whether any child is left. */
static bool reap(struct keeper *keeper)
{
	for (;;) {
		siginfo_t info = { 0 };
		struct rusage usage;
		double now, cpu_seconds;
		pid_t group;
		int status;

		if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT))
			return false;
		if (!info.si_pid)
			return true;
		now = now_seconds();
		group = getpgid(info.si_pid);
		if (wait4(info.si_pid, &status, 0, &usage) < 0)
			return true;
		cpu_seconds = usage_cpu_seconds(&usage);
		keeper->reaped_cpu_seconds += cpu_seconds;
		for (struct step *step = keeper->steps; step < keeper->steps + STEP_KINDS; step++) {
			bool leader = step->running && step->pid == info.si_pid;

			if (leader || (step->pid && step->pid == group))
				step->cpu_seconds += cpu_seconds;
			if (leader) {
				step->running = false;
				step->status = status;
				step->ended = now;
			}
		}
	}
}

static void take_signals(struct keeper *keeper)
{
	struct signalfd_siginfo info;

	while (read(keeper->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo != SIGTERM)
			continue;
		if (!keeper->stop_asked)
			keeper->stop_asked = now_seconds();
		keeper->stop_insisted |= now_seconds() > keeper->stop_asked + ECHO_SECONDS;
	}
}

/* Sleeps until something happens. Earlier steps are drained too: a server logs to their pipes. */
static void attend(struct keeper *keeper, double deadline)
{
	struct pollfd fds[2 * STEP_KINDS + 1];
	struct pollfd *signals = &fds[2 * STEP_KINDS];

	for (int i = 0; i < 2 * STEP_KINDS; i++)
		fds[i] = (struct pollfd){ .fd = keeper->steps[i / 2].output.fds[i % 2],
					  .events = POLLIN };
	*signals = (struct pollfd){ .fd = keeper->signal_fd, .events = POLLIN };
	poll(fds, ARRAY_SIZE(fds), ceil(1e3 * fmin(fmax(deadline - now_seconds(), 0), 3600)));
	if (signals->revents) {
		take_signals(keeper);
		reap(keeper);
	}
	for (int i = 0; i < 2 * STEP_KINDS; i++) {
		if (fds[i].revents)
			capture_read(&keeper->steps[i / 2].output, i % 2);
	}
}

static int become_step(const struct keeper *keeper, const struct child *child, char *const *argv,
		       const int output[2])
{
	int null = open("/dev/null", O_RDONLY | O_CLOEXEC), err;

	if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(output[0], STDOUT_FILENO) < 0 ||
	    dup2(output[1], STDERR_FILENO) < 0)
		return fail_errno("cannot redirect '%s'", argv[0]);
	if (arm_enter_task(keeper->arm))
		return -EOPNOTSUPP;
	err = child_exec(child, argv, &keeper->step_mask);
	if (err == -ENOENT && strchr(argv[0], ' '))
		return fail(ENOENT, "there is no program '%s'; give its words apart, or use sh -c",
			    argv[0]);
	return fail(ENOEXEC, "cannot run '%s': %s", argv[0], strerror(-err));
}

static int start(struct keeper *keeper, struct step *step, struct child *child, char *const *argv,
		 bool keep_output)
{
	int output[2] = { -1, -1 };
	int err = capture_open(&step->output, keep_output, output) ?: child_fork(child);

	if (!err && !child->pid)
		child_exit(child, become_step(keeper, child, argv, output));
	step->pid = err ? 0 : child->pid;
	step->running = !err;
	for (int i = 0; i < 2; i++) {
		if (output[i] >= 0)
			close(output[i]);
	}
	return err;
}

/* A background group that reads the terminal, as for a password, is stopped as a whole. */
static bool wants_terminal(const struct step *step)
{
	siginfo_t info = { 0 };

	return !waitid(P_PID, step->pid, &info, WSTOPPED | WNOHANG) && info.si_pid &&
	       (info.si_status == SIGTTIN || info.si_status == SIGTTOU);
}

static int await(struct keeper *keeper, enum step_kind kind)
{
	double deadline = now_seconds() + keeper->timeout_seconds;
	const struct step *step = &keeper->steps[kind];

	while (step->running) {
		if (kind == STEP_TEARDOWN ? keeper->stop_insisted : keeper->stop_asked > 0)
			return fail(EINTR, "%s was interrupted", step_names[kind]);
		if (now_seconds() >= deadline)
			return fail(ETIMEDOUT, "%s timed out after %g s (--timeout)%s",
				    step_names[kind], keeper->timeout_seconds,
				    kind == STEP_SETUP ?
					    "; it must put a server in the background, and return" :
					    "");
		if (wants_terminal(step))
			return fail(ENOTTY,
				    "%s wants the terminal; it must run without asking anything",
				    step_names[kind]);
		attend(keeper, deadline);
	}
	return 0;
}

/* While its leader is unreaped, the group's number cannot be anyone else's. */
static void abandon(struct keeper *keeper, const struct step *step)
{
	for (int hard = 0; hard < 2 && step->running; hard++) {
		double deadline = now_seconds() + GRACE_SECONDS;

		kill(-step->pid, hard ? SIGKILL : SIGTERM);
		kill(-step->pid, SIGCONT);
		while (step->running && now_seconds() < deadline)
			attend(keeper, deadline);
	}
}

int keeper_run(struct keeper *keeper, enum step_kind kind, char *const *argv, bool keep_output)
{
	struct child child = { .name = step_names[kind], .own_group = true };
	struct step *step = &keeper->steps[kind];
	int err;

	take_signals(keeper);
	if (keeper->stop_asked && kind != STEP_TEARDOWN)
		return fail(EINTR, "interrupted");
	err = start(keeper, step, &child, argv, keep_output);
	if (err)
		return err;
	err = await(keeper, kind);
	abandon(keeper, step);
	capture_read(&step->output, 0);
	capture_read(&step->output, 1);
	err = child_failure(&child, false) ?: err ?: child_check_status(child.name, step->status);
	step->started = child.exec_seconds;
	return err;
}

static bool same_processes(const struct task_list *a, const struct task_list *b)
{
	for (size_t i = 0; i < a->count && i < b->count; i++) {
		if (a->tasks[i].pid != b->tasks[i].pid)
			return false;
	}
	return a->count == b->count;
}

/*
 * A server's workers end just after their client. One that is reaped between the reading of its
 * parent and its own is in neither's figure, so scan until two lists agree.
 */
double keeper_others_cpu_seconds(const struct keeper *keeper, size_t *alive)
{
	const struct step *command = &keeper->steps[STEP_COMMAND];
	double seconds = keeper->reaped_cpu_seconds - command->cpu_seconds;
	struct task_list list = { 0 };
	bool settled = false;

	for (int i = 0; i < MAX_SCANS && !settled; i++) {
		struct task_list earlier = list;

		if (procfs_descendants(getpid(), &list))
			seconds = NAN;
		settled = same_processes(&earlier, &list);
		free(earlier.tasks);
	}
	for (size_t i = 0; i < list.count; i++) {
		if (list.tasks[i].group != command->pid)
			seconds += list.tasks[i].cpu_seconds + list.tasks[i].reaped_cpu_seconds;
	}
	*alive = list.count;
	free(list.tasks);
	return seconds;
}

static bool was_asked(const struct task_list *asked, pid_t pid)
{
	for (size_t i = 0; i < asked->count; i++) {
		if (asked->tasks[i].pid == pid)
			return true;
	}
	return false;
}

/*
 * Only our own unreaped children are signalled, since no one else can have their numbers. Their
 * children become ours as they die, and a server gets to stop its workers in its own way.
 */
static void signal_children(struct task_list *asked, bool hard)
{
	struct task_list all;
	size_t children = 0;

	procfs_descendants(getpid(), &all);
	for (size_t i = 0; i < all.count; i++) {
		pid_t pid = all.tasks[i].pid;
		siginfo_t info;

		if (waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT))
			continue;
		if (hard || !was_asked(asked, pid)) {
			kill(pid, hard ? SIGKILL : SIGTERM);
			kill(pid, SIGCONT);
		}
		all.tasks[children++] = all.tasks[i];
	}
	free(asked->tasks);
	*asked = (struct task_list){ all.tasks, children };
}

int keeper_end_all(struct keeper *keeper)
{
	struct task_list asked = { 0 };
	double began = now_seconds();
	int err = 0;

	while (!err && reap(keeper)) {
		double waited = now_seconds() - began;

		signal_children(&asked, waited > GRACE_SECONDS || keeper->stop_insisted);
		if (waited > GRACE_SECONDS + KILL_SECONDS)
			err = fail(EBUSY,
				   "process %d is left over from the round, and cannot be ended",
				   asked.count ? asked.tasks[0].pid : 0);
		attend(keeper, now_seconds() + 0.1);
	}
	free(asked.tasks);
	return err;
}
