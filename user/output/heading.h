/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SPECTOLL_OUTPUT_HEADING_H
#define SPECTOLL_OUTPUT_HEADING_H

#include <stdio.h>

#include "mitigation/facts.h"

/* Names the CPU and the kernel after a label, which may be NULL, and says if they are made up. */
void heading_print_machine(const char *label, const struct machine_facts *machine, FILE *out);

#endif
