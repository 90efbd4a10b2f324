/* SPDX-License-Identifier: GPL-2.0-only */
/* Forms with a name and a value on each line: lscpu, /proc/cpuinfo, and grep or cat over sysfs. */
#ifndef SPECTOLL_MACHINE_PASTE_LINES_H
#define SPECTOLL_MACHINE_PASTE_LINES_H

#include "machine/paste/findings.h"

/* It cuts the text into lines, so it reads last. */
int lines_read(char *text, struct findings *found);

#endif
