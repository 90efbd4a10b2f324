// SPDX-License-Identifier: GPL-2.0-only
/* The timed loop of sibling.*, and its two plain states: busy and offline. */
#include <stdatomic.h>
#include <stdio.h>

#include "arch/x86/loops.h"
#include "arch/x86/tsc.h"
#include "base/error.h"
#include "bench/peer.h"
#include "bench/sibling.h"
#include "machine/knob.h"
#include "machine/root.h"
#include "sequences.h"

#define WARM_UP_CALLS 64
/* An emulator's window holds only a few thousand instructions. */
#define EMULATED_CALLS 64
#define ATTEMPTS 8
#define ONLINE_FILE "/sys/devices/system/cpu/cpu%d/online"

static uint64_t calls_ticks(bool indirect, uint64_t calls)
{
	uint64_t start = tsc_read();

	if (indirect)
		spectoll_seq_call_indirect(calls);
	else
		spectoll_seq_call_direct(calls);
	return tsc_read() - start;
}

int sibling_sample(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	const struct sibling_state *state = context->bench->data;
	bool indirect = context->bench->param, kept = false;
	uint64_t calls = context->emulated ? EMULATED_CALLS : ops;
	int err = 0;

	for (int attempt = 0; attempt < ATTEMPTS && !kept && !err; attempt++) {
		/* The warm-up lies inside the span, so that it trains under the state too. */
		uint64_t from = tsc_read();

		calls_ticks(indirect, WARM_UP_CALLS);
		sample->tsc_ticks = -(double)calls_ticks(indirect, WARM_UP_CALLS);
		sample->tsc_ticks += calls_ticks(indirect, WARM_UP_CALLS + calls);
		err = state->confirm(context, from, tsc_read(), &kept);
	}
	sample->ops = kept ? calls : 0;
	sample->interfered = !kept;
	return err;
}

/* Busy: a thread that counts in user mode, where IBRS is clear. */

#define LAP_TURNS 256
/* A lap takes a fraction of this, unless an interrupt or another task came into it. */
#define LONGEST_LAP_NS 2e3

static struct {
	_Alignas(128) _Atomic uint64_t lap_tsc;
	_Atomic uint64_t running_since_tsc;
	_Alignas(128) atomic_bool stop;
	uint64_t longest_lap_ticks;
	struct peer peer;
} spinner;

static void spin(void *unused)
{
	(void)unused;
	for (uint64_t last = 0; !atomic_load(&spinner.stop);) {
		uint64_t now = tsc_read();

		if (now - last > spinner.longest_lap_ticks)
			atomic_store(&spinner.running_since_tsc, now);
		atomic_store_explicit(&spinner.lap_tsc, now, memory_order_release);
		last = now;
		for (int turn = 0; turn < LAP_TURNS; turn++)
			KEEP(turn);
	}
}

/* An emulator may run its CPUs in turns, so there any lap will do. */
static int start_spinner(struct bench_context *context)
{
	spinner.longest_lap_ticks =
		context->emulated ? UINT64_MAX : (uint64_t)(LONGEST_LAP_NS * tsc_ticks_per_ns());
	return peer_start(&spinner.peer, true, context->peer_cpu, spin, NULL);
}

static int confirm_busy(const struct bench_context *context, uint64_t from_tsc, uint64_t to_tsc,
			bool *kept)
{
	(void)context;
	while (atomic_load(&spinner.lap_tsc) < to_tsc)
		continue;
	*kept = atomic_load(&spinner.running_since_tsc) < from_tsc;
	return 0;
}

static void stop_spinner(struct bench_context *context)
{
	(void)context;
	atomic_store(&spinner.stop, true);
	peer_stop(&spinner.peer);
}

/* Offline */

static int take_offline(const struct bench_context *context)
{
	char path[PATH_MAX];
	long online;
	int err = knobs_check_allowed("taking the sibling offline");

	if (err)
		return err;
	if (root_read_long(&online, ONLINE_FILE, context->peer_cpu))
		return fail(
			EOPNOTSUPP,
			"this kernel cannot take CPU %d offline; choose another core with --cpu",
			context->peer_cpu);
	snprintf(path, sizeof(path), ONLINE_FILE, context->peer_cpu);
	return knob_set(path, "0");
}

static int confirm_offline(const struct bench_context *context, uint64_t from_tsc, uint64_t to_tsc,
			   bool *kept)
{
	long online;
	int err = root_read_long(&online, ONLINE_FILE, context->peer_cpu);

	(void)from_tsc;
	(void)to_tsc;
	if (!err && online)
		return fail(EOPNOTSUPP, "CPU %d is online: something else brought it back",
			    context->peer_cpu);
	*kept = true;
	return err;
}

static const struct sibling_state busy = { confirm_busy }, offline = { confirm_offline };

static const struct bench siblings[] = {
	SIBLING_LOOPS("busy", "runs user code", &busy, .setup = start_spinner,
		      .teardown = stop_spinner),
	SIBLING_LOOPS("offline", "is offline", &offline, .prepare = take_offline),
};
BENCHES(siblings)
