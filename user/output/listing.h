/* SPDX-License-Identifier: GPL-2.0-only */
/* The text of `spectoll list`. */
#ifndef SPECTOLL_OUTPUT_LISTING_H
#define SPECTOLL_OUTPUT_LISTING_H

#include "result/listing.h"

/* The families and the arms; or each benchmark, if they were chosen by name or with --verbose. */
void listing_print(const struct listing *listing, bool chosen, FILE *out);

#endif
