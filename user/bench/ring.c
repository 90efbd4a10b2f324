// SPDX-License-Identifier: GPL-2.0-only
/*
 * Hand-overs around a ring of processes. Linux keeps six address spaces' TLB entries on a CPU, so
 * with more than six each member finds its own gone. A ring of threads has no such step.
 */
#include "bench/bench.h"
#include "bench/region.h"
#include "bench/relay.h"

/* Enough to show a refill, while all 32 members' pages still fit a second-level TLB. */
#define PAGES_EACH 32

static struct relay ring;
static struct region pages;

static int start_ring(struct bench_context *context)
{
	size_t count = context->bench->curve.size;
	int err = region_map(&pages, count * PAGES_EACH * SMALL_PAGE_BYTES, false);

	if (err)
		return err;
	ring = (struct relay){ .count = count,
			       .threads = context->bench->param,
			       .pages = pages.start,
			       .pages_each = PAGES_EACH };
	err = relay_start(&ring, context->cpu);
	if (err)
		region_unmap(&pages);
	return err;
}

static int loop_ring(struct bench_context *context, uint64_t ops)
{
	(void)context;
	return relay_run(&ring, ops / ring.count);
}

static void stop_ring(struct bench_context *context)
{
	(void)context;
	relay_stop(&ring);
	region_unmap(&pages);
}

#define RING(series, members, threads, control_, text) \
	{                                              \
		.id = series "." #members,             \
		.per = "hand-over",                    \
		.summary = text,                       \
		.flags = BENCH_EXTRA | BENCH_SWITCHES, \
		.placement = PLACE_SAME_CPU,           \
		.syscalls_per_op = 2,                  \
		.min_ops = members,                    \
		.curve = { series, "tasks", members }, \
		.control = control_,                   \
		.spread = 0.03,                        \
		.param = threads,                      \
		.setup = start_ring,                   \
		.loop = loop_ring,                     \
		.teardown = stop_ring,                 \
	}
#define RINGS(members)                                                      \
	RING("switch.ring", members, false, "switch.thread_ring." #members, \
	     "A ring of " #members " processes, each reading 32 pages"),    \
		RING("switch.thread_ring", members, true, NULL,             \
		     "Its control: threads, which share an address space")

static const struct bench rings[] = {
	RINGS(2), RINGS(4), RINGS(6), RINGS(7), RINGS(8), RINGS(12), RINGS(16), RINGS(32),
};
BENCHES(rings)
