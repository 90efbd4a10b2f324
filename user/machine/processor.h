/* SPDX-License-Identifier: GPL-2.0-only */
/* Which processor this is, and whether it is virtual or emulated. */
#ifndef SPECTOLL_MACHINE_PROCESSOR_H
#define SPECTOLL_MACHINE_PROCESSOR_H

#include "mitigation/facts.h"

/* Fills in the facts from "cpu" to "emulator". */
void processor_read(struct machine_facts *machine, int cpu);

#endif
