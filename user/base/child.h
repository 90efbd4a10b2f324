/* SPDX-License-Identifier: GPL-2.0-only */
/* Child processes: starting one, hearing why it failed, and ending it. */
#ifndef SPECTOLL_BASE_CHILD_H
#define SPECTOLL_BASE_CHILD_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

/* Designate the first four members, and call child_fork(). */
struct child {
	const char *name; /* for messages: "a round" */
	int orphan_signal; /* what it gets if we die first; 0 lets it live on */
	bool own_group;
	bool mute; /* it needs no socket */
	pid_t pid; /* 0 in the child itself */
	int socket; /* to the other process; an exec closes it */
	double exec_seconds; /* the time of its exec, which child_failure() learns */
};

/* Returns in both processes. */
int child_fork(struct child *child);

/* In the child. Returns only if the program cannot be run. It gets this signal mask. */
int child_exec(const struct child *child, char *const *argv, const sigset_t *mask);
/* In the child. An error goes to the parent with its message. */
void child_exit(const struct child *child, int err) __attribute__((noreturn));

/*
 * Gives the error that the child exited with, or 0, and closes the socket. It can first wait until
 * the child has closed its own end, which is how a child says that it is ready.
 */
int child_failure(struct child *child, bool wait);

/* Leaves it unreaped, so that its number, and its group's, cannot become anyone else's. */
bool child_has_exited(pid_t pid);
/* Each reaps the child, and returns its wait status. */
int child_wait(pid_t pid);
int child_kill(pid_t pid);
/* Fails, with a message about `who`, unless the wait status is that of exit code 0. */
int child_check_status(const char *who, int status);

#endif
