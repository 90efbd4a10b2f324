// SPDX-License-Identifier: GPL-2.0-only
/* Instructions that a microcode mitigation slows, each beside the same work done without it. */
#include "arch/x86/cpuid.h"
#include "arch/x86/loops.h"
#include "base/error.h"
#include "bench/bench.h"

static int check_gather(const struct bench *bench, const struct machine *machine)
{
	(void)bench;
	(void)machine;
	if (!cpuid_has_avx2())
		return fail(EOPNOTSUPP, "this CPU has no AVX2, or the kernel has turned it off");
	return 0;
}

static int loop_gather(struct bench_context *context, uint64_t ops)
{
	(void)context;
	x86_gather_loop(ops);
	return 0;
}

static int loop_scalar_loads(struct bench_context *context, uint64_t ops)
{
	(void)context;
	x86_scalar_loads_loop(ops);
	return 0;
}

static int check_rdrand(const struct bench *bench, const struct machine *machine)
{
	(void)bench;
	(void)machine;
	if (!cpuid_has_rdrand())
		return fail(EOPNOTSUPP, "this CPU has no RDRAND");
	return 0;
}

static int loop_rdrand(struct bench_context *context, uint64_t ops)
{
	(void)context;
	x86_rdrand_loop(ops);
	return 0;
}

static int loop_xorshift(struct bench_context *context, uint64_t ops)
{
	(void)context;
	for (uint64_t bits = 1; ops; ops--) {
		bits ^= bits << 13;
		bits ^= bits >> 7;
		bits ^= bits << 17;
		KEEP(bits);
	}
	return 0;
}

static const struct bench instructions[] = {
	{
		.id = "insn.gather",
		.spread = 0.001,
		.per = "gather",
		.summary = "An AVX2 gather of eight cached words: what the GDS microcode slows",
		.control = "insn.scalar_loads",
		.available = check_gather,
		.loop = loop_gather,
	},
	{
		.id = "insn.scalar_loads",
		.spread = 0.002,
		.per = "eight loads",
		.summary = "Its control: the same words by plain loads",
		.loop = loop_scalar_loads,
	},
	{
		.id = "insn.rdrand",
		.spread = 0.1, /* every core of the host shares one generator */
		.per = "number",
		.summary = "A 64-bit RDRAND: what the SRBDS microcode slows",
		.flags = BENCH_WALL_CLOCK,
		.control = "insn.xorshift",
		.available = check_rdrand,
		.loop = loop_rdrand,
	},
	{
		.id = "insn.xorshift",
		.spread = 0.001,
		.per = "number",
		.summary = "Its control: a 64-bit number made by arithmetic",
		.loop = loop_xorshift,
	},
};
BENCHES(instructions)
