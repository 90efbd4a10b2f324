/* SPDX-License-Identifier: GPL-2.0-only */
/* Another machine's facts, from what its owner pasted into a bug report. */
#ifndef SPECTOLL_MACHINE_PASTE_PASTE_H
#define SPECTOLL_MACHINE_PASTE_PASTE_H

#include "mitigation/facts.h"

#define PASTE_LIMIT_BYTES (1 << 20)

/*
 * Each reads any form that docs/mitigations.md lists into facts that codec_init() has made, and
 * adds a warning for what it could read only in part. The caller frees both, even after a failure.
 */
int paste_read(const char *data, size_t bytes, struct machine_facts *machine, text_list *warnings);
int paste_load(const char *path, struct machine_facts *machine, text_list *warnings);

#endif
