// SPDX-License-Identifier: GPL-2.0-only
#include "result/check.h"

static const char *const outcome_names[] = {
	[CHECK_PASSED] = "passed",
	[CHECK_FAILED] = "failed",
	[CHECK_SKIPPED] = "skipped",
};

SHAPE(check, FIELD(check, name), WORD(check, outcome, outcome_names), FIELD(check, detail));
