// SPDX-License-Identifier: GPL-2.0-only
/* The mitigations' instruction sequences, run in ring 3. */
#include "arch/x86/tsc.h"
#include "bench/bench.h"
#include "sequences.h"

struct sequence {
	void (*loop)(unsigned long ops);
};

static double time_loop(void (*loop)(unsigned long ops), uint64_t ops)
{
	uint64_t start;

	loop(ops / 16 + 1);
	start = tsc_read();
	loop(ops);
	return tsc_read() - start;
}

static int sample_sequence(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	const struct sequence *sequence = context->bench->data;

	sample->ops = ops;
	sample->tsc_ticks = time_loop(sequence->loop, ops);
	sample->tsc_ticks -= time_loop(spectoll_seq_empty, ops);
	return 0;
}

#define SEQUENCE(name, per_, summary_)                                   \
	{                                                                \
		.id = "seq." #name,                                      \
		.per = per_,                                             \
		.summary = summary_,                                     \
		.data = &(const struct sequence){ spectoll_seq_##name }, \
		.sample = sample_sequence,                               \
	},

static const struct bench sequences[] = { SPECTOLL_SEQUENCES(SEQUENCE) };
BENCHES(sequences)
