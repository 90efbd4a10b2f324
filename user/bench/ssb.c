// SPDX-License-Identifier: GPL-2.0-only
/* What speculative store bypass gains, and SSBD therefore costs. Run it with --arm ssbd. */
#include "arch/x86/loops.h"
#include "bench/bench.h"

static int loop_late_store(struct bench_context *context, uint64_t ops)
{
	(void)context;
	x86_late_store_loop(ops);
	return 0;
}

static int loop_early_store(struct bench_context *context, uint64_t ops)
{
	(void)context;
	x86_early_store_loop(ops);
	return 0;
}

static const struct bench store_bypass[] = {
	{
		.id = "ssb.late_store",
		.per = "iteration",
		.summary = "A load behind a store whose address comes late: what SSBD slows",
		.control = "ssb.early_store",
		.spread = 0.01,
		.min_ops = X86_STORE_UNROLL,
		.loop = loop_late_store,
	},
	{
		.id = "ssb.early_store",
		.per = "iteration",
		.summary = "Its control: the store's data comes late, and its address early",
		.spread = 0.01,
		.min_ops = X86_STORE_UNROLL,
		.loop = loop_early_store,
	},
};
BENCHES(store_bypass)
