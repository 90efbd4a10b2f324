/* SPDX-License-Identifier: GPL-2.0-only */
/* The one way to /sys and /proc. $SPECTOLL_ROOT puts a stand-in tree in their place. */
#ifndef SPECTOLL_MACHINE_ROOT_H
#define SPECTOLL_MACHINE_ROOT_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

#define SYS_CPU "/sys/devices/system/cpu"

bool root_is_replaced(void);
const char *root_prefix(void); /* "" unless it is */

/* Formats an absolute path under the root, and returns the buffer. */
char *root_path(char path[PATH_MAX], const char *format, ...) PRINTF_LIKE(2, 3);

/* Reads a short file, less its final newline. What does not fit is left out. */
int root_read(char *text, size_t bytes, const char *format, ...) PRINTF_LIKE(3, 4);
int root_read_long(long *value, const char *format, ...) PRINTF_LIKE(2, 3);
/* The same as a kept string, or NULL. */
const char *root_text(const char *format, ...) PRINTF_LIKE(1, 2);
/* Reads "name: value" from the first block of a file such as /proc/cpuinfo. */
int root_read_field(char *text, size_t bytes, const char *file, const char *name);
const char *root_field(const char *file, const char *name); /* kept, or NULL */

#endif
