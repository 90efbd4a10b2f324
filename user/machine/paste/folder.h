/* SPDX-License-Identifier: GPL-2.0-only */
/* A copy of a machine's files: a sosreport, or only its vulnerabilities folder. */
#ifndef SPECTOLL_MACHINE_PASTE_FOLDER_H
#define SPECTOLL_MACHINE_PASTE_FOLDER_H

#include "machine/paste/findings.h"

/*
 * Takes the states from the copy of sysfs. *more names the file that tells the rest, as a paste
 * would: cpuinfo or, without that copy, saved output of lscpu or dmesg. It may be NULL.
 */
int folder_read(const char *path, struct findings *found, const char **more);

/* The start of such a file, as a kept string; NULL if it cannot be read. */
const char *folder_file(const char *path, size_t most_bytes);

#endif
