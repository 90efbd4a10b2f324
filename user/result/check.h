/* SPDX-License-Identifier: GPL-2.0-only */
/* One line of a self-test. */
#ifndef SPECTOLL_RESULT_CHECK_H
#define SPECTOLL_RESULT_CHECK_H

enum check_outcome {
	CHECK_PASSED,
	CHECK_FAILED,
	CHECK_SKIPPED, /* a row is missing, or the times are emulated */
};

struct check {
	const char *name;
	enum check_outcome outcome;
	char detail[256];
};

#endif
