/* SPDX-License-Identifier: GPL-2.0-only */
/* A loop that never enters the kernel, timed while the core's other thread is in a given state. */
#ifndef SPECTOLL_BENCH_SIBLING_H
#define SPECTOLL_BENCH_SIBLING_H

#include "bench/bench.h"

struct sibling_state {
	/* Sets *kept to whether the sibling was in the state throughout a span that has just ended.
	 */
	int (*confirm)(const struct bench_context *context, uint64_t from_tsc, uint64_t to_tsc,
		       bool *kept);
};

/* A span that was not confirmed gives no operations, so that it can never become a figure. */
int sibling_sample(struct bench_context *context, uint64_t ops, struct sample *sample);

/* Even at 30 cycles a call, this is a quarter of one of the module's windows. */
#define SIBLING_CALLS 2048

#define SIBLING_LOOP(name, kind, indirect, text, control_, state, ...)     \
	{ .id = "sibling." name "." kind,                                  \
	  .per = "call",                                                   \
	  .summary = text,                                                 \
	  .flags = BENCH_EXTRA | BENCH_OWN_PLATEAU | BENCH_PEER_UNTOUCHED, \
	  .placement = PLACE_SIBLING,                                      \
	  .min_ops = SIBLING_CALLS,                                        \
	  .max_ops = SIBLING_CALLS,                                        \
	  .control = control_,                                             \
	  .spread = 0.1,                                                   \
	  .param = indirect,                                               \
	  .data = state,                                                   \
	  .sample = sibling_sample,                                        \
	  __VA_ARGS__ }

/* Both rows of one state. The arguments after it are the state's hooks. */
#define SIBLING_LOOPS(name, text, state, ...)                                                   \
	SIBLING_LOOP(name, "indirect", true, "Indirect calls while the sibling " text,          \
		     "sibling." name ".direct", state, __VA_ARGS__),                            \
		SIBLING_LOOP(name, "direct", false,                                             \
			     "Its control: direct calls, which IBRS leaves alone", NULL, state, \
			     __VA_ARGS__)

#endif
