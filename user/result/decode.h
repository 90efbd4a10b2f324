/* SPDX-License-Identifier: GPL-2.0-only */
/* From a file's bytes to JSON, however an editor or a shell saved them. */
#ifndef SPECTOLL_RESULT_DECODE_H
#define SPECTOLL_RESULT_DECODE_H

#include <jansson.h>

#define RESULT_MAX_BYTES (64UL << 20)
#define RESULT_MAX_DEPTH 64
#define RESULT_MAX_VALUES 4000000

/* The failure gives the cause alone; the caller names the file. -ENODATA is no JSON at all. */
int result_decode(const char *data, size_t bytes, json_t **top);

#endif
