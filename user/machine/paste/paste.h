/* SPDX-License-Identifier: GPL-2.0-only */
/* Another machine's facts, from what its owner pasted into a bug report. */
#ifndef SPECTOLL_MACHINE_PASTE_PASTE_H
#define SPECTOLL_MACHINE_PASTE_PASTE_H

#include "mitigation/facts.h"

#define PASTE_LIMIT_BYTES (1 << 20)

/*
 * Reads lscpu's output, `grep .` over the vulnerabilities files, or spectoll's own JSON.
 * It leaves nothing to free when it fails.
 */
int paste_read(const char *data, size_t bytes, struct machine_facts *machine);

#endif
