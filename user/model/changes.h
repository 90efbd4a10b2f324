/* SPDX-License-Identifier: GPL-2.0-only */
/* What changed between two boots, which may have been pasted in different forms. */
#ifndef SPECTOLL_MODEL_CHANGES_H
#define SPECTOLL_MODEL_CHANGES_H

#include "result/status.h"

/* Fills in status->differences, with status->machine as the later boot. */
int changes_find(const struct machine_facts *before, struct status *status);

#endif
