/* SPDX-License-Identifier: GPL-2.0-only */
/* A result's "breakdown" and "savings". Times are in ns. */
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

enum count_basis {
	COUNT_NONE,
	COUNT_TABLE, /* a step's, from the table of mitigations */
	COUNT_PMU,
	COUNT_CENSUS,
	COUNT_REFERENCE, /* other kernels', so the line is an estimate */
	COUNT_BASES,
};

extern const char *const count_basis_names[COUNT_BASES];

/* The line of a process switch that stands for its system calls. */
#define LINE_SYSCALLS "syscalls"

/* One mitigation in one event. */
struct line {
	const char *mitigation;
	bool active;
	bool per_branch;
	double count;
	double count_low, count_high; /* of branches */
	enum count_basis count_basis;
	const char *what;
	double value; /* of all `count` operations */
	double each; /* of one branch */
	double each_low, each_high; /* its 95% interval */
	double each_least, each_most; /* its range, over light and heavy code */
	/* The value's interval or, for branches, its range. A line without one has each's here. */
	double low, high;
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

/* All that one active mitigation costs in an event, within the event's system calls too. */
struct cost_part {
	const char *mitigation;
	struct estimate ns;
	enum count_basis count_basis;
	bool lower_bound, disturbed;
	struct reason reason; /* why it has no value */
	struct kept kept;
};

/* One event under one arm. */
struct account {
	const char *event, *arm;
	const char *id; /* of the row that gave the total */
	struct estimate total, rest;
	struct estimate cost; /* the sum of the parts that have a value */
	bool lower_bound; /* of the cost: a part has no value, or is a lower bound itself */
	LIST(struct cost_part) by_mitigation;
	bool disturbed, emulated;
	LIST(struct line) lines;
	LIST(const char *) unknown; /* mitigations that may or may not be in force */
	struct halves *halves;
	struct kept kept;
};

/* What booting with some options would take off one event. */
struct saving {
	const char *options, *event;
	struct estimate ns;
	bool lower_bound;
	LIST(const char *) unknown; /* what they also change, and nothing prices in full */
	struct kept kept;
};

/* Whether the event runs it no time at all, so that its price does not matter. */
bool line_never_runs(const struct line *line);

extern const struct shape line_shape, halves_shape, account_shape, saving_shape;

#endif
