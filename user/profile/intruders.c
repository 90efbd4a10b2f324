// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/random.h"
#include "engine/arms/arm.h"
#include "profile/intruders.h"

/* Long enough for the predictor to be warm again, and for the workload to lose little. */
#define MIN_SLEEP_NS 5000000
#define SLEEP_JITTER_NS 12000000

static void __attribute__((noreturn)) intrude(const struct tracer *tracer)
{
	uint64_t random = random_seed() ^ getpid();

	for (;;) {
		struct timespec nap = { 0, MIN_SLEEP_NS + random_next(&random) % SLEEP_JITTER_NS };
		int cpu = tracer_pick_cpu(tracer, random_next(&random));

		if (cpu >= 0 && cpu != sched_getcpu())
			cpu_pin(cpu);
		nanosleep(&nap, NULL);
	}
}

static int settle(const struct arm *arm, pid_t parent)
{
	/* A batch task does not preempt when it wakes: it waits for the workload's own switch. */
	if (sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }))
		return fail_errno("cannot become a batch task");
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		return fail(ESRCH, "cannot tie a helper's life to ours");
	return arm_enter_task(arm);
}

/* The child closes the pipe when it is ready, or first writes why it is not. */
static int start_one(const struct arm *arm, const struct tracer *tracer, pid_t *started)
{
	pid_t parent = getpid(), child;
	char reason[256] = "";
	int ends[2], err = 0;

	if (pipe2(ends, O_CLOEXEC))
		return fail_errno("cannot start a helper");
	child = fork();
	if (child == 0) {
		if (settle(arm, parent))
			_exit(write(ends[1], failure(), strlen(failure())) < 0);
		close(ends[1]);
		intrude(tracer);
	}
	if (child < 0)
		err = fail_errno("cannot start a helper");
	else
		*started = child;
	close(ends[1]);
	if (!err && read(ends[0], reason, sizeof(reason) - 1))
		err = fail(EOPNOTSUPP, "%s", reason);
	close(ends[0]);
	return err;
}

int intruders_start(struct intruders *intruders, const struct tracer *tracer,
		    const struct machine *machine)
{
	const char *mode = machine_mitigation(machine, "ibpb");
	const struct arm *ib = arm_find("ib");
	int err;

	if (strcmp(mode, "conditional") != 0)
		return fail(EOPNOTSUPP,
			    "IBPB is %s here, and a task can ask for it only where it is "
			    "conditional; boot with spectre_v2_user=prctl",
			    *mode ? mode : "unknown");
	err = arm_check(ib, machine);
	if (!err)
		err = start_one(arm_find("default"), tracer, &intruders->control);
	if (!err)
		err = start_one(ib, tracer, &intruders->flusher);
	if (err)
		intruders_stop(intruders);
	return err;
}

static void stop_one(pid_t *pid)
{
	if (*pid) {
		kill(*pid, SIGKILL);
		waitpid(*pid, NULL, 0);
	}
	*pid = 0;
}

void intruders_stop(struct intruders *intruders)
{
	stop_one(&intruders->control);
	stop_one(&intruders->flusher);
}
