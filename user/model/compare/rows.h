/* SPDX-License-Identifier: GPL-2.0-only */
/* Each row's change, and its verdict or the reason why it has none. */
#ifndef SPECTOLL_MODEL_COMPARE_ROWS_H
#define SPECTOLL_MODEL_COMPARE_ROWS_H

#include "model/compare/inquiry.h"

int rows_report(const struct roster *tracks, struct inquiry *inquiry,
		struct comparison *comparison);

/*
 * For two rows of one run. Set the criteria's table size to the number of such pairs. Free the
 * answer with codec_free(), even after a failure.
 */
int compare_two_rows(const struct row *before, const struct row *after,
		     const struct criteria *criteria, struct row_comparison *answer);

#endif
