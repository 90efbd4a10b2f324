/* SPDX-License-Identifier: GPL-2.0-only */
/* One line of a self-test, or of the model's checks. */
#ifndef SPECTOLL_RESULT_CHECK_H
#define SPECTOLL_RESULT_CHECK_H

#include "result/codec.h"

enum check_outcome {
	CHECK_PASSED,
	CHECK_FAILED,
	CHECK_SKIPPED, /* a row is missing, or the times are emulated */
};

struct check {
	const char *name;
	enum check_outcome outcome;
	const char *detail;
	struct kept kept;
};

extern const struct shape check_shape;

#endif
