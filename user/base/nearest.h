/* SPDX-License-Identifier: GPL-2.0-only */
/* "Did you mean": the known name that is closest to a mistyped one. */
#ifndef SPECTOLL_BASE_NEAREST_H
#define SPECTOLL_BASE_NEAREST_H

#include <stdbool.h>

struct nearest {
	const char *typed;
	const char *best; /* NULL until a name is offered */
	unsigned int distance;
};

void nearest_offer(struct nearest *nearest, const char *name);
/* Whether the best name is close enough to be what was meant. */
bool nearest_is_near(const struct nearest *nearest);
/* "did you mean 'NAME'? " if so, or else "". */
const char *nearest_hint(const struct nearest *nearest);

#endif
