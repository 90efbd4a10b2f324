// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/marker.h"
#include "arch/x86/tsc.h"
#include "base/error.h"
#include "engine/marked.h"

#define WARM_UP_WINDOWS 16
#define MIN_WINDOWS 8
#define MAX_WINDOWS 300
/* The census's TSC counts instructions, so this bounds the work on any host. */
#define ENOUGH_TICKS 10000000

/* Returns the number of operations done. */
static int operate(struct bench_context *context)
{
	const struct bench *bench = context->bench;
	int ops = bench->min_ops ?: 1;
	struct sample sample = { 0 };

	if (bench->loop)
		return bench->loop(context, ops) ?: ops;
	return bench->sample(context, ops, &sample) ?: (int)sample.ops;
}

static int mark_windows(struct bench_context *context)
{
	uint64_t start = tsc_read();
	int ops = 0;

	for (int i = 0; i < WARM_UP_WINDOWS && (i < 2 || tsc_read() - start < ENOUGH_TICKS); i++) {
		ops = operate(context);
		if (ops < 0)
			return ops;
	}
	if (!ops)
		return fail(EIO, "it did no operation");
	start = tsc_read();
	for (int i = 0; i < MAX_WINDOWS; i++) {
		int done;

		/* What a benchmark leaves out of its own timing stays out of the count. */
		if (context->bench->loop)
			MARK(MARK_OPEN);
		else
			MARK(MARK_OPEN_STAMPED);
		done = operate(context);
		if (done == ops)
			MARK(MARK_CLOSE);
		else
			MARK(MARK_DISCARD);
		if (done < 0)
			return done;
		if (i >= MIN_WINDOWS && tsc_read() - start > ENOUGH_TICKS)
			break;
	}
	return ops;
}

int marked_windows(struct bench_context *context)
{
	const struct bench *bench = context->bench;
	int ops = cpu_pin(context->cpu) ?: bench->setup ? bench->setup(context) : 0;

	if (ops)
		return ops;
	ops = mark_windows(context);
	if (bench->teardown)
		bench->teardown(context);
	return ops;
}
