// SPDX-License-Identifier: GPL-2.0-only
#include <sched.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/child.h"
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

static int settle(const struct arm *arm)
{
	/* A batch task does not preempt when it wakes: it waits for the workload's own switch. */
	if (sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }))
		return fail_errno("cannot become a batch task");
	return arm_enter_task(arm);
}

static int start_one(const struct arm *arm, const struct tracer *tracer, pid_t *started)
{
	struct child child = { .name = "a helper", .orphan_signal = SIGKILL };
	int err = child_fork(&child);

	if (err)
		return err;
	if (!child.pid) {
		if (settle(arm))
			child_exit(&child, -EOPNOTSUPP);
		close(child.socket);
		intrude(tracer);
	}
	*started = child.pid;
	return child_failure(&child, true);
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

void intruders_stop(struct intruders *intruders)
{
	if (intruders->control)
		child_kill(intruders->control);
	if (intruders->flusher)
		child_kill(intruders->flusher);
	*intruders = (struct intruders){ 0 };
}
