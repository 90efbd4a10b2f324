/* SPDX-License-Identifier: GPL-2.0-only */
/* For a benchmark that times single operations, because what lies between them must not count. */
#ifndef SPECTOLL_BENCH_STOPWATCH_H
#define SPECTOLL_BENCH_STOPWATCH_H

#include "arch/x86/tsc.h"
#include "bench/bench.h"

/*
 * Adds one operation to the sample, and gives the expression's value. The stamps' own cost is that
 * of an empty span just before; the stamp ahead of both waits for earlier work to retire.
 */
#define TIMED(sample, expression)                                                   \
	({                                                                          \
		uint32_t empty_ = (tsc_read_low(), tsc_read_low());                 \
		uint32_t start_ = tsc_read_low();                                   \
		__auto_type value_ = (expression);                                  \
		uint32_t end_ = tsc_read_low();                                     \
                                                                                    \
		(sample)->tsc_ticks += (double)(end_ - start_) - (start_ - empty_); \
		(sample)->ops++;                                                    \
		value_;                                                             \
	})

#endif
