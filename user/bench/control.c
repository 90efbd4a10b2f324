// SPDX-License-Identifier: GPL-2.0-only
/* Work of a known size, which checks the engine itself. */
#include "arch/x86/tsc.h"
#include "bench/bench.h"

#define TIME_BLOCKS(ops, count, instruction)                                  \
	({                                                                    \
		uint64_t left = (ops), start = tsc_read();                    \
		int sum = 1, step = 1;                                        \
                                                                              \
		asm volatile(".p2align 6\n1:\n.rept " #count "\n" instruction \
			     "\n.endr\ndec %0\njnz 1b"                        \
			     : "+r"(left), "+r"(sum), "+r"(step));            \
		(double)(tsc_read() - start);                                 \
	})

/* Two lengths of block, so that the loop and the stamps cancel. */
static int sample_nops(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	(void)context;
	sample->ops = ops;
	sample->tsc_ticks = TIME_BLOCKS(ops, 1200, ".byte 0x0f, 0x1f, 0x40, 0x00");
	sample->tsc_ticks -= TIME_BLOCKS(ops, 200, ".byte 0x0f, 0x1f, 0x40, 0x00");
	return 0;
}

static int sample_nothing(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	(void)context;
	sample->ops = ops;
	sample->tsc_ticks = TIME_BLOCKS(ops, 200, "add %2, %1");
	sample->tsc_ticks -= TIME_BLOCKS(ops, 200, "add %2, %1");
	return 0;
}

static int loop_adds(struct bench_context *context, uint64_t ops)
{
	int sum = 1, step = 1;

	(void)context;
	asm volatile("1:\n.rept 1000\nadd %2, %1\n.endr\ndec %0\njnz 1b"
		     : "+r"(ops), "+r"(sum), "+r"(step));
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
		.per = "block",
		.summary = "1,000 dependent adds: any CPU must show 1,000 cycles",
		.flags = BENCH_EXTRA,
		.loop = loop_adds,
	},
	{
		.id = "control.nothing",
		.per = "block",
		.summary = "One loop less its twin: must show nothing",
		.flags = BENCH_EXTRA,
		.sample = sample_nothing,
	},
};
BENCHES(controls)
