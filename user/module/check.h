/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs one probe once, and holds what the module recorded against its safety rules. */
#ifndef SPECTOLL_MODULE_CHECK_H
#define SPECTOLL_MODULE_CHECK_H

#include "module/module.h"
#include "result/check.h"

/* The caller is pinned. Each fills in the outcome and the detail. */
void module_check_probe(int fd, const struct spectoll_probe *probe, struct check *check);
void module_check_hold(int cpu, bool ibrs, struct check *check);

#endif
