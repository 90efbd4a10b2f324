/* SPDX-License-Identifier: GPL-2.0-only */
/* What the benchmarks that use the module share. */
#ifndef SPECTOLL_BENCH_KERNEL_PROBE_H
#define SPECTOLL_BENCH_KERNEL_PROBE_H

#include "bench/bench.h"
#include "module/module.h"

/* Hooks that open and close the device for a round. */
int kernel_setup(struct bench_context *context);
void kernel_teardown(struct bench_context *context);
int kernel_fd(void);

/* Takes one of the module's samples as a batch. */
int kernel_sample(const struct bench_context *context, const struct module_request *request,
		  struct sample *sample);

#endif
