/* SPDX-License-Identifier: GPL-2.0-only */
/* What `spectoll status` prints. */
#ifndef SPECTOLL_OUTPUT_STATUS_H
#define SPECTOLL_OUTPUT_STATUS_H

#include "result/status.h"

/* One screen, unless `verbose` is set. With `all`, that also describes what is off or unknown. */
void status_print(const struct status *status, bool all, FILE *out);

#endif
