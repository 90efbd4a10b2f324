// SPDX-License-Identifier: GPL-2.0-only
/*
 * What user code pays after an IBPB: a run of indirect jumps after a visit to a process that has
 * asked for the barrier, less the same run after a visit to a thread, which never gets one.
 */
#include <string.h>

#include "arch/x86/loops.h"
#include "base/error.h"
#include "bench/bench.h"
#include "bench/relay.h"

#define TRAINING_RUNS 4

static struct relay to_thread, to_process;

/* One copy serves both sides, since a prediction depends on the branches that led to it. */
static __attribute__((noinline)) int visit_and_jump(struct relay *relay, uint64_t count,
						    uint64_t *ticks)
{
	int err = relay_run(relay, 1);

	*ticks = x86_jumps_ticks(count);
	return err;
}

static int sample_refill(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	uint64_t count = context->bench->curve.size, trained, after = 0;
	int err = 0;

	for (; sample->ops < ops && !err; sample->ops++) {
		/* The last of these is the baseline. */
		for (int run = 0; run < TRAINING_RUNS && !err; run++)
			err = visit_and_jump(&to_thread, count, &trained);
		err = err ?: visit_and_jump(&to_process, count, &after);
		sample->tsc_ticks += (int64_t)(after - trained);
	}
	return err;
}

static int check_ibpb(const struct bench *bench, const struct machine *machine)
{
	const char *ibpb = machine_mitigation(machine, "ibpb");

	(void)bench;
	if (!strcmp(ibpb, "conditional") || !strcmp(ibpb, "always"))
		return 0;
	if (!*ibpb)
		return fail(EOPNOTSUPP,
			    "this kernel does not say that it issues IBPB between processes");
	return fail(EOPNOTSUPP,
		    "inactive: this boot issues no IBPB between processes; it takes the "
		    "microcode, and spectre_v2_user=prctl");
}

/* The process first, so that no thread is running at the fork. */
static int start_peers(struct bench_context *context)
{
	int err;

	to_process = (struct relay){ .count = 2, .opt_in = context->bench->param };
	to_thread = (struct relay){ .count = 2, .threads = true };
	err = relay_start(&to_process, context->cpu);
	if (err)
		return err;
	err = relay_start(&to_thread, context->cpu);
	if (err)
		relay_stop(&to_process);
	return err;
}

static void stop_peers(struct bench_context *context)
{
	(void)context;
	relay_stop(&to_thread);
	relay_stop(&to_process);
}

#define POINT(series, jumps, opt_in, check, control_, text)                         \
	{                                                                           \
		.id = series "." #jumps,                                            \
		.per = "refill",                                                    \
		.summary = text,                                                    \
		.flags = BENCH_EXTRA | BENCH_SWITCHES | (opt_in ? 0 : BENCH_FLOOR), \
		.spread = 0.1,                                                      \
		.placement = PLACE_SAME_CPU,                                        \
		.max_ops = jumps > 256 ? 1 : 4,                                     \
		.curve = { series, "branches", jumps },                             \
		.control = control_,                                                \
		.param = opt_in,                                                    \
		.available = check,                                                 \
		.setup = start_peers,                                               \
		.sample = sample_refill,                                            \
		.teardown = stop_peers,                                             \
	}
#define POINTS(jumps)                                                                 \
	POINT("predictor.ibpb", jumps, true, check_ibpb, "predictor.control." #jumps, \
	      "What an IBPB adds to " #jumps " indirect jumps afterwards"),           \
		POINT("predictor.control", jumps, false, NULL, NULL,                  \
		      "Its control: the other process has asked for no IBPB")

static const struct bench predictor_refills[] = {
	POINTS(16), POINTS(64), POINTS(256), POINTS(512), POINTS(1024), POINTS(2048), POINTS(4096),
};
BENCHES(predictor_refills)
