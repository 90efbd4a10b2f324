/* SPDX-License-Identifier: GPL-2.0-only */
/* A benchmark's operations between markers, for an emulator to count. */
#ifndef SPECTOLL_ENGINE_MARKED_H
#define SPECTOLL_ENGINE_MARKED_H

#include "bench/bench.h"

/*
 * Sets the benchmark up in this process, marks many windows, and tears it down. Each window holds
 * the same number of operations, which is returned.
 */
int marked_windows(struct bench_context *context);

#endif
