// SPDX-License-Identifier: GPL-2.0-only
/*
 * An idle sibling, confined to one idle state and confirmed there by the state's residency.
 *
 * The kernel adds to that counter only when the CPU wakes. So after each span a thread on the
 * sibling is woken to read it, and the next span waits until the sibling is asleep again.
 */
#include <math.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "bench/peer.h"
#include "bench/sibling.h"
#include "machine/knob.h"
#include "machine/root.h"

#define STATE_FILE "/sys/devices/system/cpu/cpu%d/cpuidle/state%d/%s"
#define MAX_STATES 16
/* Beyond the time that the deepest states take to enter. */
#define SETTLE_SECONDS 0.0005
#define EMULATED_SETTLE_SECONDS 0.02
#define MIN_RESIDENCY 0.9
/* Long enough to outlast a daemon that happens to wake on the sibling. */
#define TRIAL_SECONDS 1.0

static bool is_enabled(int cpu, int state)
{
	long disabled;

	return !root_read_long(&disabled, STATE_FILE, cpu, state, "disable") && !disabled;
}

/* Enabled states in which the thread really stops. A disabled one may be so for a good reason. */
static int find_states(int cpu, int *shallowest, int *deepest)
{
	char name[32];

	*shallowest = *deepest = -1;
	for (int state = 0; state < MAX_STATES; state++) {
		if (!is_enabled(cpu, state) ||
		    root_read(name, sizeof(name), STATE_FILE, cpu, state, "name") ||
		    !strcmp(name, "POLL"))
			continue;
		*shallowest = *shallowest < 0 ? state : *shallowest;
		*deepest = state;
	}
	if (*deepest < 0)
		return fail(EOPNOTSUPP,
			    "CPU %d has no idle state to choose; that takes a cpuidle driver, such "
			    "as intel_idle",
			    cpu);
	return 0;
}

static int confine(int cpu, bool deep)
{
	int shallowest, deepest, err = find_states(cpu, &shallowest, &deepest);
	char path[PATH_MAX];

	if (!err && deep && deepest == shallowest)
		err = fail(EOPNOTSUPP, "CPU %d has only one idle state enabled, so none is deep",
			   cpu);
	err = err ?: knobs_check_allowed("choosing the sibling's idle state");
	for (int state = 0; state < MAX_STATES && !err; state++) {
		if (state == (deep ? deepest : shallowest) || !is_enabled(cpu, state))
			continue;
		snprintf(path, sizeof(path), STATE_FILE, cpu, state, "disable");
		err = knob_set(path, "1");
	}
	return err;
}

static int confine_to_shallow(const struct bench_context *context)
{
	return confine(context->peer_cpu, false);
}

static int confine_to_deep(const struct bench_context *context)
{
	return confine(context->peer_cpu, true);
}

static struct {
	int cpu, state;
	struct peer peer;
	sem_t wake;
	atomic_bool answered, stop;
	int err;
	long resident_us;
	double answered_at;
} reader;

static void read_when_woken(void *unused)
{
	(void)unused;
	while (!atomic_load(&reader.stop)) {
		if (sem_wait(&reader.wake))
			continue;
		reader.err = root_read_long(&reader.resident_us, STATE_FILE, reader.cpu,
					    reader.state, "time");
		reader.answered_at = now_seconds();
		atomic_store(&reader.answered, true);
	}
}

/* Since the last call. It spins, since a sleep would let this core change its clock. */
static int measure_residency(const struct bench_context *context, double *fraction)
{
	double elapsed = now_seconds() - reader.answered_at;
	long before_us = reader.resident_us;

	atomic_store(&reader.answered, false);
	sem_post(&reader.wake);
	while (!atomic_load(&reader.answered))
		continue;
	if (reader.err)
		return fail(-reader.err, "cannot read the residency of CPU %d's idle state %d",
			    reader.cpu, reader.state);
	*fraction = (reader.resident_us - before_us) * 1e-6 / elapsed;
	while (now_seconds() <
	       reader.answered_at + (context->emulated ? EMULATED_SETTLE_SECONDS : SETTLE_SECONDS))
		continue;
	return 0;
}

static int confirm_idle(const struct bench_context *context, uint64_t from_tsc, uint64_t to_tsc,
			bool *kept)
{
	double fraction = 0;
	int err = measure_residency(context, &fraction);

	(void)from_tsc;
	(void)to_tsc;
	*kept = fraction >= MIN_RESIDENCY;
	return err;
}

static void stop_reader(struct bench_context *context)
{
	(void)context;
	atomic_store(&reader.stop, true);
	sem_post(&reader.wake);
	peer_stop(&reader.peer);
}

static int try_state(const struct bench_context *context)
{
	double fraction = 0, best = 0, deadline = now_seconds() + TRIAL_SECONDS;
	char name[32] = "its idle state";
	/* The first reading only starts the count. */
	int err = measure_residency(context, &(double){ 0 });

	while (!err && best < MIN_RESIDENCY && now_seconds() < deadline) {
		err = measure_residency(context, &fraction);
		best = fmax(best, fraction);
	}
	if (err || best >= MIN_RESIDENCY)
		return err;
	root_read(name, sizeof(name), STATE_FILE, reader.cpu, reader.state, "name");
	return fail(EOPNOTSUPP,
		    "CPU %d spent at most %.0f%% of a span in %s, and %.0f%% is needed; stop what "
		    "runs there, or what holds /dev/cpu_dma_latency",
		    reader.cpu, 100 * best, name, 100 * MIN_RESIDENCY);
}

static int start_reader(struct bench_context *context)
{
	int same_state, err = find_states(context->peer_cpu, &reader.state, &same_state);

	reader.cpu = context->peer_cpu;
	sem_init(&reader.wake, false, 0);
	err = err ?: peer_start(&reader.peer, true, reader.cpu, read_when_woken, NULL);
	if (err)
		return err;
	err = try_state(context);
	if (err)
		stop_reader(context);
	return err;
}

static const struct sibling_state idle = { confirm_idle };

static const struct bench idle_siblings[] = {
	SIBLING_LOOPS("shallow_idle", "is in its shallowest idle state", &idle,
		      .prepare = confine_to_shallow, .setup = start_reader,
		      .teardown = stop_reader),
	SIBLING_LOOPS("deep_idle", "is in its deepest idle state", &idle,
		      .prepare = confine_to_deep, .setup = start_reader, .teardown = stop_reader),
};
BENCHES(idle_siblings)
