/* SPDX-License-Identifier: GPL-2.0-only */
/* How a loop of one sequence is timed, so that all such rows can be compared. */
#ifndef SPECTOLL_BENCH_SEQ_H
#define SPECTOLL_BENCH_SEQ_H

#include "bench/bench.h"

/* Times that many turns of the loop, less as many of an empty one. */
void sequence_sample(void (*loop)(unsigned long ops), uint64_t ops, struct sample *sample);

#endif
