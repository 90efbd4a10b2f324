// SPDX-License-Identifier: GPL-2.0-only
/*
 * An interrupt, as the interrupted code sees it: a gap between two reads of the TSC.
 *
 * The timer's handler does far more than enter and leave, and an exception ends in a signal.
 * membarrier() has another CPU send an IPI whose handler is a single fence.
 */
#include <linux/membarrier.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/x86/loops.h"
#include "arch/x86/tsc.h"
#include "base/error.h"
#include "bench/bench.h"
#include "bench/peer.h"

/* A longer wait means that the sender lost its CPU, and the gap may be a timer tick's. */
#define PATIENCE_NS 100e3
/* The answer costs a cache miss, which must not fall into the same gap as the interrupt. */
#define ANSWER_DELAY_NS 10e3

enum turn {
	TURN_IDLE,
	TURN_SEND,
	TURN_STOP
};

static struct {
	_Alignas(128) atomic_int turn;
	_Alignas(128) int command;
	int error;
	double patience_ticks, delay_ticks;
	bool emulated;
	struct peer peer;
} sender;

static long membarrier(int command)
{
	return syscall(SYS_membarrier, command, 0, 0);
}

static int check_membarrier(const struct bench *bench, const struct machine *machine)
{
	long commands = membarrier(MEMBARRIER_CMD_QUERY);

	(void)bench;
	(void)machine;
	if (commands < 0 || !(commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED))
		return fail(EOPNOTSUPP,
			    "needs membarrier()'s private expedited command (Linux 4.14), "
			    "which this kernel or sandbox does not offer");
	return 0;
}

/*
 * No PAUSE on a real CPU: a hypervisor would take it as a cue to leave the guest. An emulator that
 * runs its CPUs in turn needs that cue, or each side would spin until the next timer tick.
 */
static inline void let_peer_run(void)
{
	if (sender.emulated)
		x86_pause();
}

static void send_on_request(void *unused)
{
	(void)unused;
	for (int turn; (turn = atomic_load(&sender.turn)) != TURN_STOP;) {
		let_peer_run();
		if (turn != TURN_SEND)
			continue;
		if (membarrier(sender.command) < 0)
			sender.error = errno;
		for (uint64_t sent = tsc_read(); tsc_read() - sent < sender.delay_ticks;)
			continue;
		atomic_store(&sender.turn, TURN_IDLE);
	}
}

/* The longest gap until the sender is done, less the shortest, which is the loop itself. */
static void time_one(struct sample *sample)
{
	uint64_t longest = 0, shortest = UINT64_MAX, start, last = tsc_read();
	bool waiting = true;

	/* The first stamp comes before the request, or an early interrupt would go unseen. */
	atomic_store_explicit(&sender.turn, TURN_SEND, memory_order_release);
	start = last;
	/* Two more turns after the answer, so that one of them is undisturbed. */
	for (int after = 2; after; after -= !waiting) {
		uint64_t now;

		let_peer_run();
		waiting = atomic_load(&sender.turn) == TURN_SEND;
		now = tsc_read();
		longest = MAX(longest, now - last);
		shortest = MIN(shortest, now - last);
		last = now;
	}
	sample->ops++;
	sample->tsc_ticks += longest - shortest;
	sample->interfered |= sender.patience_ticks && last - start > sender.patience_ticks;
}

static int sample_gaps(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	(void)context;
	while (ops--)
		time_one(sample);
	errno = sender.error;
	return errno ? fail_errno("membarrier() failed") : 0;
}

static int start_sender(struct bench_context *context)
{
	if (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED))
		return fail_errno("cannot register for membarrier()");
	sender.delay_ticks = ANSWER_DELAY_NS * tsc_ticks_per_ns();
	sender.emulated = context->emulated;
	sender.command = context->bench->param;
	sender.patience_ticks = context->emulated ? 0 : PATIENCE_NS * tsc_ticks_per_ns();
	return peer_start(&sender.peer, true, context->peer_cpu, send_on_request, NULL);
}

static void stop_sender(struct bench_context *context)
{
	(void)context;
	atomic_store(&sender.turn, TURN_STOP);
	peer_stop(&sender.peer);
}

#define SENT(command, more_flags)                                                    \
	.flags = BENCH_WALL_CLOCK | BENCH_PEER_UNTOUCHED | (more_flags),             \
	.placement = PLACE_OTHER_CORE, .param = command, .max_ops = 64,              \
	.available = check_membarrier, .setup = start_sender, .sample = sample_gaps, \
	.teardown = stop_sender

static const struct bench interrupts[] = {
	{
		.id = "irq.entry",
		.spread = 0.1,
		.per = "interrupt",
		.summary = "The time that an IPI with an empty handler takes from user code",
		.control = "irq.none",
		SENT(MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0),
	},
	{
		.id = "irq.none",
		.spread = 0.5,
		.per = "request",
		.summary = "Its control: the same exchange with no IPI, so the method's floor",
		SENT(MEMBARRIER_CMD_QUERY, BENCH_FLOOR),
	},
};
BENCHES(interrupts)
