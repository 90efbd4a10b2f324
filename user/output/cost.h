/* SPDX-License-Identifier: GPL-2.0-only */
/* The answer on one screen: each event's share that goes to mitigations, and what options save. */
#ifndef SPECTOLL_OUTPUT_COST_H
#define SPECTOLL_OUTPUT_COST_H

#include <stdio.h>

#include "result/result.h"

/* False under an emulator, without any event, and for a file from before there were totals. */
bool cost_is_known(const struct result *result);

/* With a heading and the warnings, in 24 lines. */
void cost_print_screen(const struct result *result, FILE *out);

/* "4.5%", or "19-25%" where the range is wide enough to matter. */
const char *share_text(struct estimate part, double whole);

#endif
