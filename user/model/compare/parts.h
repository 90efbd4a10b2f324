/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Which part of an event moved: a mitigation's line, the rest, or a half of the round trip. Parts
 * are in ns, and are held against the event's total: only a move that could explain one in the
 * total counts. They explain a verdict and never change the exit code.
 */
#ifndef SPECTOLL_MODEL_COMPARE_PARTS_H
#define SPECTOLL_MODEL_COMPARE_PARTS_H

#include "model/compare/inquiry.h"
#include "result/result.h"

int parts_add(struct roster *parts, const struct inquiry *inquiry, struct origin origin,
	      const struct result *result);
int parts_report(const struct roster *parts, const struct roster *tracks, struct inquiry *inquiry,
		 struct comparison *comparison);
void parts_free(struct roster *parts);

#endif
