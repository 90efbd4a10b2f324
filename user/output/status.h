/* SPDX-License-Identifier: GPL-2.0-only */
/* What `spectoll status` prints. */
#ifndef SPECTOLL_OUTPUT_STATUS_H
#define SPECTOLL_OUTPUT_STATUS_H

#include "result/status.h"

/* With all, mitigations that are off or unknown are described too, not only named. */
void status_print(const struct status *status, bool all, FILE *out);

#endif
