/* SPDX-License-Identifier: GPL-2.0-only */
/* Joins an event's measured total with the costs of the mitigations that run in it. */
#ifndef SPECTOLL_MODEL_BREAKDOWN_H
#define SPECTOLL_MODEL_BREAKDOWN_H

#include "mitigation/mitigation.h"
#include "result/result.h"

/* Sets result->breakdown from result->machine and the rows, for each arm that has a total. */
int breakdown_build(struct result *result);

/* The default arm's, or NULL. */
const struct account *breakdown_find(const struct result *result, enum event event);

/*
 * The default arm's account of an event, had this boot run the mitigations of `machine`. The caller
 * frees it, even after a failure.
 */
int breakdown_suppose(const struct result *result, const struct machine_facts *machine,
		      enum event event, struct account *account);

/* Whether this machine's breakdown needs this benchmark, if every other that it needs is run. */
bool breakdown_reads(const struct machine_facts *machine, const char *id);

#endif
