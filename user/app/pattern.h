/* SPDX-License-Identifier: GPL-2.0-only */
/* A user's extended regular expression, and a way to search megabytes with it. */
#ifndef SPECTOLL_APP_PATTERN_H
#define SPECTOLL_APP_PATTERN_H

#include <regex.h>
#include <stdbool.h>

struct pattern {
	regex_t regex;
	regex_t sieve; /* any text, then the expression */
	bool has_regex, has_sieve;
};

int pattern_compile(struct pattern *pattern, const char *expression);
void pattern_free(struct pattern *pattern);

/*
 * Narrows a search of text[0..end) to the last line in which a match starts, or to the last few
 * KiB of a longer one. Matches that start from *from to *last are then quick to find.
 */
bool pattern_find_last(const struct pattern *pattern, const char *text, regoff_t end,
		       regoff_t *from, regoff_t *last);

#endif
