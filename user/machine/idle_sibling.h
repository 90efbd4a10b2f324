/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Under legacy IBRS a thread that idles, or is offline, sits in the kernel with the bit set, and so
 * slows the user code on its sibling.
 */
#ifndef SPECTOLL_MACHINE_IDLE_SIBLING_H
#define SPECTOLL_MACHINE_IDLE_SIBLING_H

#include "machine/cpus.h"
#include "result/status.h"

/* The topology is NULL for another machine. */
struct idle_sibling idle_sibling_assess(const struct machine_facts *machine,
					const struct topology *topology);

#endif
