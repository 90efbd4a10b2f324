// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/error.h"

/* From the child: that it is about to exec, or that it has failed. */
struct report {
	int err;
	double seconds;
	char failure[512];
};

int child_fork(struct child *child)
{
	pid_t parent = getpid();
	int ends[2] = { -1, -1 }, err;

	if (!child->mute && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail_errno("cannot start %s", child->name);
	child->pid = fork();
	err = child->pid < 0 ? fail_errno("cannot start %s", child->name) : 0;
	child->socket = ends[!child->pid];
	for (int i = 0; i < 2; i++) {
		if (ends[i] >= 0 && (err || ends[i] != child->socket))
			close(ends[i]);
	}
	if (err)
		return err;
	/* On both sides, so that the group exists whichever runs first. */
	if (child->own_group)
		setpgid(child->pid, child->pid);
	if (!child->pid && child->orphan_signal) {
		prctl(PR_SET_PDEATHSIG, (unsigned long)child->orphan_signal);
		if (getppid() != parent)
			_exit(127);
	}
	return 0;
}

static void report(const struct child *child, int err)
{
	struct report report = { .err = err };

	if (err)
		snprintf(report.failure, sizeof(report.failure), "%s", failure());
	report.seconds = now_seconds();
	send(child->socket, &report, sizeof(report), MSG_NOSIGNAL);
}

int child_exec(const struct child *child, char *const *argv, const sigset_t *mask)
{
	sigprocmask(SIG_SETMASK, mask, NULL);
	report(child, 0);
	execvp(argv[0], argv);
	return fail_errno("cannot run %s", argv[0]);
}

void child_exit(const struct child *child, int err)
{
	if (err)
		report(child, err);
	_exit(err ? 127 : 0);
}

int child_failure(struct child *child, bool wait)
{
	int flags = wait ? MSG_WAITALL : MSG_DONTWAIT;
	struct report report = { 0 };

	while (!report.err &&
	       TEMP_FAILURE_RETRY(recv(child->socket, &report, sizeof(report), flags)) > 0)
		child->exec_seconds = report.seconds;
	close(child->socket);
	return report.err ? fail(-report.err, "%s", report.failure) : 0;
}

bool child_has_exited(pid_t pid)
{
	siginfo_t info = { 0 };

	return !waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) && info.si_pid;
}

int child_wait(pid_t pid)
{
	int status = W_EXITCODE(127, 0);

	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return status;
}

int child_kill(pid_t pid)
{
	kill(pid, SIGKILL);
	return child_wait(pid);
}

int child_check_status(const char *who, int status)
{
	if (WIFSIGNALED(status))
		return fail(ECHILD, "%s died of signal %d (%s)", who, WTERMSIG(status),
			    strsignal(WTERMSIG(status)));
	return status ? fail(ECHILD, "%s failed with exit code %d", who, WEXITSTATUS(status)) : 0;
}
