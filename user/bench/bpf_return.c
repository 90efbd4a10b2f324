// SPDX-License-Identifier: GPL-2.0-only
/*
 * The running kernel's own return thunk, with no module: the JIT ends each BPF function with it.
 * A program of many calls less one of few leaves the calls alone. Replicas do the same in ring 3.
 */
#include <unistd.h>

#include "arch/x86/thunk_loops.h"
#include "arch/x86/tsc.h"
#include "base/error.h"
#include "bench/bench.h"
#include "bench/bpf_program.h"

#define EXTRA_CALLS (BPF_MANY_CALLS - BPF_FEW_CALLS)

/* Either loaded or a replica. */
struct program {
	int calls;
	unsigned long (*replica)(unsigned long runs);
	int fd;
};

struct pair {
	struct program many, few;
};

static struct pair loaded;

static int run(const struct program *program, uint64_t runs)
{
	int calls = program->replica ? (int)program->replica(runs) :
				       calling_program_run(program->fd, runs);

	if (calls >= 0 && calls != program->calls)
		return fail(EIO, "a program of %d calls counted %d", program->calls, calls);
	return calls < 0 ? calls : 0;
}

static int time_runs(const struct program *program, uint64_t runs, double *ticks)
{
	int err = run(program, runs / 16 + 1);
	uint64_t start = tsc_read();

	err = err ?: run(program, runs);
	*ticks = tsc_read() - start;
	return err;
}

static int sample_pair(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	const struct pair *pair = context->bench->data;
	double many, few = 0;
	int err = time_runs(&pair->many, ops / EXTRA_CALLS, &many) ?:
			  time_runs(&pair->few, ops / EXTRA_CALLS, &few);

	sample->ops = ops;
	sample->tsc_ticks = many - few;
	return err;
}

static int load(struct program *program, int calls)
{
	*program = (struct program){ .calls = calls, .fd = calling_program_load(calls) };
	return program->fd < 0 ? program->fd : 0;
}

static int load_pair(struct bench_context *context)
{
	int err = load(&loaded.many, context->bench->param);

	if (err)
		return err;
	err = load(&loaded.few, BPF_FEW_CALLS);
	if (err)
		close(loaded.many.fd);
	return err;
}

static void close_pair(struct bench_context *context)
{
	(void)context;
	close(loaded.many.fd);
	close(loaded.few.fd);
}

static int can_load(const struct bench *bench, const struct machine *machine)
{
	struct program program;
	int err = load(&program, 1);

	(void)bench;
	(void)machine;
	if (!err)
		close(program.fd);
	return err;
}

/* clang-format off */
#define CALLS(name, summary_, ...) \
	{ .id = "bpf." name, .per = "call", .summary = summary_, .min_ops = EXTRA_CALLS, \
	  .spread = 0.1, .sample = sample_pair, __VA_ARGS__ }
#define LOADED(name, calls, summary, ...) \
	CALLS(name, summary, .data = &loaded, .param = calls, .available = can_load, \
	      .setup = load_pair, .teardown = close_pair, __VA_ARGS__)
#define REPLICA(thunk, summary, ...) \
	CALLS("replica." #thunk, summary, .flags = BENCH_EXTRA, .data = &(const struct pair){ \
		{ .calls = BPF_MANY_CALLS, .replica = bpf_replica_many_##thunk }, \
		{ .calls = BPF_FEW_CALLS, .replica = bpf_replica_few_##thunk } }, __VA_ARGS__)
#define THUNKED(thunk, title) \
	REPLICA(thunk, "The same code in user space, with " title, .control = "bpf.replica.bare")

static const struct bench bpf_returns[] = {
	LOADED("return", BPF_MANY_CALLS, "A call and a return through the kernel's own thunk",
	       .control = "bpf.none"),
	LOADED("none", BPF_FEW_CALLS, "Its control: a BPF program less its twin", .flags = BENCH_FLOOR),
	THUNKED(safe_ret, "safe RET"),
	THUNKED(return_thunk, "Retbleed's thunk"),
	THUNKED(call_depth, "call depth accounting"),
	REPLICA(bare, "Their control: the same with no thunk"),
};
BENCHES(bpf_returns)
/* clang-format on */
