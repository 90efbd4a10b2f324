/* SPDX-License-Identifier: GPL-2.0-only */
/* What on this machine will make figures noisy, or hard to compare. */
#ifndef SPECTOLL_MACHINE_NOISE_H
#define SPECTOLL_MACHINE_NOISE_H

#include "machine/machine.h"
#include "result/status.h"

int noise_find(const struct machine *machine, struct status *status);

#endif
