/* SPDX-License-Identifier: GPL-2.0-only */
/* try.NAME: each global function of a user's assembly file, as a benchmark. */
#ifndef SPECTOLL_BENCH_VARIANT_H
#define SPECTOLL_BENCH_VARIANT_H

#include "bench/bench.h"

#define VARIANT_FAMILY "try"

/* Assembles the file, and registers its functions in their order. */
int variants_build(const char *source, const struct bench **first);
/* In a round's process: registers the same ones, if the harness built any. */
int variants_inherit(void);

#endif
