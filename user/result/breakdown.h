/* SPDX-License-Identifier: GPL-2.0-only */
/* A result's "breakdown". Times are in ns. */
#ifndef SPECTOLL_RESULT_BREAKDOWN_H
#define SPECTOLL_RESULT_BREAKDOWN_H

#include "result/reason.h"

enum basis {
	BASIS_NONE,
	BASIS_MODULE,
	BASIS_RING3,
	BASIS_TOGGLE, /* the difference between two arms */
	BASES,
};

extern const char *const basis_names[BASES];

enum method {
	METHOD_NONE,
	METHOD_MARGINAL, /* left out of the whole path */
	METHOD_ALONE,
	METHODS,
};

extern const char *const method_names[METHODS];

/* The line of a process switch that stands for its system calls. */
#define LINE_SYSCALLS "syscalls"

/* One mitigation in one event. */
struct line {
	const char *mitigation;
	bool active;
	bool per_branch;
	double count;
	const char *what;
	double value; /* of all `count` operations */
	double each; /* of one branch */
	double low, high; /* of the value or, without one, of each */
	double alone; /* beside a marginal value */
	enum basis basis;
	enum method method;
	struct flag resolved, disturbed;
	bool rescaled, lower_bound;
	LIST(const char *) rows;
	const char *omits;
	struct reason reason; /* why it has no value */
	struct kept kept;
};

struct halves {
	double entry, exit, entry_traced, exit_traced, stamp, dispatch;
	struct kept kept;
};

/* One event under one arm. */
struct account {
	const char *event, *arm;
	const char *id; /* of the row that gave the total */
	struct estimate total, rest;
	bool disturbed, emulated;
	LIST(struct line) lines;
	LIST(const char *) unknown; /* mitigations that may or may not be in force */
	struct halves *halves;
	struct kept kept;
};

extern const struct shape line_shape, halves_shape, account_shape;

#endif
