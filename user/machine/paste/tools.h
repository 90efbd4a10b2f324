/* SPDX-License-Identifier: GPL-2.0-only */
/* Programs that quote the vulnerabilities files: Phoronix Test Suite, inxi, and the checker. */
#ifndef SPECTOLL_MACHINE_PASTE_TOOLS_H
#define SPECTOLL_MACHINE_PASTE_TOOLS_H

#include "machine/paste/findings.h"

/* Takes what they quote out of the text. */
int tools_read(char *text, struct findings *found);

#endif
