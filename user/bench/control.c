// SPDX-License-Identifier: GPL-2.0-only
/* Work of a known size, which checks the engine itself. */
#include "arch/x86/blocks.h"
#include "bench/bench.h"

/* Two lengths of block, so that the loop and the stamps cancel. */
static int sample_nops(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	(void)context;
	sample->ops = ops;
	sample->tsc_ticks = BLOCKS_TICKS(ops, 1200, BLOCK_NOP);
	sample->tsc_ticks -= BLOCKS_TICKS(ops, 200, BLOCK_NOP);
	return 0;
}

static int sample_nothing(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	(void)context;
	sample->ops = ops;
	sample->tsc_ticks = BLOCKS_TICKS(ops, 200, BLOCK_ADD);
	sample->tsc_ticks -= BLOCKS_TICKS(ops, 200, BLOCK_ADD);
	return 0;
}

static int loop_adds(struct bench_context *context, uint64_t ops)
{
	(void)context;
	BLOCKS_RUN(ops, 1000, BLOCK_ADD);
	return 0;
}

static const struct bench controls[] = {
	{
		.id = "control.nops",
		.per = "block",
		.summary = "1,000 NOPs: an emulator that counts instructions must show 1,000",
		.flags = BENCH_EXTRA,
		.sample = sample_nops,
	},
	{
		.id = "control.adds",
		.spread = 0.001,
		.per = "block",
		.summary = "1,000 dependent adds: any CPU must show 1,000 cycles",
		.flags = BENCH_EXTRA,
		.loop = loop_adds,
	},
	{
		.id = "control.nothing",
		.per = "block",
		.summary = "One loop less its twin: must show nothing",
		.spread = 0.5,
		.flags = BENCH_EXTRA | BENCH_FLOOR,
		.sample = sample_nothing,
	},
};
BENCHES(controls)
