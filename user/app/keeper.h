/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The keeper is the process that stands above one round. It starts the steps, drains their output,
 * adopts their orphans and in the end leaves none alive. It outlives a killed spectoll to do so.
 */
#ifndef SPECTOLL_APP_KEEPER_H
#define SPECTOLL_APP_KEEPER_H

#include <signal.h>

#include "app/capture.h"
#include "engine/arms/arm.h"

enum step_kind {
	STEP_SETUP,
	STEP_COMMAND,
	STEP_TEARDOWN,
	STEP_KINDS,
};

struct step {
	pid_t pid; /* and its process group; 0 until it starts */
	bool running;
	int status;
	double started, ended;
	double cpu_seconds; /* of the ended processes in its group */
	struct capture output;
};

struct keeper {
	const struct arm *arm;
	double timeout_seconds;
	sigset_t step_mask;
	int signal_fd;
	double stop_asked; /* when SIGTERM first came, or 0 */
	bool stop_insisted; /* it came again, later */
	double reaped_cpu_seconds; /* of every process that has ended */
	struct step steps[STEP_KINDS];
};

/* Makes this process a keeper. The steps get the signal mask given. */
int keeper_init(struct keeper *keeper, const struct arm *arm, double timeout_seconds,
		const sigset_t *step_mask);
void keeper_free(struct keeper *keeper);

/*
 * Runs one step under the arm, and fails unless it exits with 0: -EINTR if a signal stopped it,
 * -EOPNOTSUPP if the arm was refused. What the step put in the background goes on running.
 */
int keeper_run(struct keeper *keeper, enum step_kind kind, char *const *argv, bool keep_output);

/* All the CPU time so far, ended processes included, but for the command's own group. */
double keeper_others_cpu_seconds(const struct keeper *keeper, size_t *alive);

/* Ends every descendant: SIGTERM, then SIGKILL. Fails if one survives even that. */
int keeper_end_all(struct keeper *keeper);

#endif
