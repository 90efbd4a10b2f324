/* SPDX-License-Identifier: GPL-2.0-only */
/* The mitigation table, filled in for one machine. */
#ifndef SPECTOLL_MODEL_INVENTORY_H
#define SPECTOLL_MODEL_INVENTORY_H

#include "result/status.h"

/* Adds an entry for each row of the table, from status->machine. */
int inventory_build(struct status *status);

#endif
