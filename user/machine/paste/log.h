/* SPDX-License-Identifier: GPL-2.0-only */
/* What the kernel logs at boot, as dmesg, the journal or a serial console shows it. */
#ifndef SPECTOLL_MACHINE_PASTE_LOG_H
#define SPECTOLL_MACHINE_PASTE_LOG_H

#include "machine/paste/findings.h"

/* Takes the messages out of the text, and words each as its vulnerabilities file would. */
int log_read(char *text, struct findings *found);

#endif
