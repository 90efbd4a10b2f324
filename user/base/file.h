/* SPDX-License-Identifier: GPL-2.0-only */
/* Whole files: read within a limit, replaced atomically. */
#ifndef SPECTOLL_BASE_FILE_H
#define SPECTOLL_BASE_FILE_H

#include <stdbool.h>
#include <stddef.h>

/* Reads a file, or stdin for "-". The text gets a final NUL; the caller frees it. */
int file_read(const char *path, size_t limit_bytes, char **text, size_t *bytes);

/* Finds out now whether file_replace() could write there, and leaves nothing behind. */
int file_check_writable(const char *path);

/* Whether file_replace() would take the place of something. */
bool file_would_be_lost(const char *path);

/*
 * Readers see the old contents or the new, with the old mode and owner. Links are followed. A
 * device, a FIFO or /dev/stdout is written in place. tools/spectoll_lab/atomic.py does the same.
 */
int file_replace(const char *path, const void *data, size_t bytes);

#endif
