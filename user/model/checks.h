/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether a result's figures can all be true at once. */
#ifndef SPECTOLL_MODEL_CHECKS_H
#define SPECTOLL_MODEL_CHECKS_H

#include "result/result.h"

#define MAX_CHECKS 8

/*
 * Whether the lines fit their totals, and the kernel's VERW and thunks take as long as our replicas
 * of them. Call breakdown_build() first. Returns the count.
 */
size_t checks_run(const struct result *result, struct check checks[MAX_CHECKS]);

/* Whether a check of this machine's return thunk reads this benchmark. */
bool checks_read(const struct machine_facts *machine, const char *id);

#endif
