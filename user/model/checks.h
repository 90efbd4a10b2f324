/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether a result's figures can all be true at once. */
#ifndef SPECTOLL_MODEL_CHECKS_H
#define SPECTOLL_MODEL_CHECKS_H

#include "result/check.h"
#include "result/result.h"

#define MAX_CHECKS 8

/*
 * Whether ring 0 and ring 3 agree on VERW, and the lines do not exceed their total. Call
 * breakdown_build() first. Returns the count.
 */
size_t checks_run(const struct result *result, struct check checks[MAX_CHECKS]);

#endif
