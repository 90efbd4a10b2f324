/* SPDX-License-Identifier: GPL-2.0-only */
/* os.*: the system calls that LEBench found applications to spend their time in. */
#ifndef SPECTOLL_BENCH_OS_H
#define SPECTOLL_BENCH_OS_H

#include "bench/bench.h"

/* The arguments after the summary are further members of struct bench. */
#define OS_BENCH(name, per_, summary_, ...) \
	{ .id = "os." name, .per = per_, .summary = summary_, .control = "os.control", __VA_ARGS__ }

/* A large operation is bound by the caches and memory, so it does not follow the core's clock. */
#define OS_SMALL(size) .flags = BENCH_EXTRA, .spread = 0.02, .param = (size)
#define OS_LARGE(size) .flags = BENCH_EXTRA | BENCH_WALL_CLOCK, .spread = 0.05, .param = (size)

#endif
