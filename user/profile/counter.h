/* SPDX-License-Identifier: GPL-2.0-only */
/* A way to count a workload's events: BPF, or what is left without it. */
#ifndef SPECTOLL_PROFILE_COUNTER_H
#define SPECTOLL_PROFILE_COUNTER_H

#include <sys/resource.h>

#include "machine/machine.h"
#include "profile/profile.h"

struct counter {
	/* A command is still held before its exec. */
	int (*start)(struct counter *counter, const struct target *target);
	/* Is called again after *wait_ns. */
	int (*step)(struct counter *counter, double *wait_ns);
	/* Fills in what it counted. The usage is that of a command that has been reaped. */
	int (*stop)(struct counter *counter, const struct rusage *usage, struct profile *profile);
	void (*free)(struct counter *counter);
	/* Set where a late step costs the workload. Makes the next one safe to put off. */
	int (*rest)(struct counter *counter);
};

int counter_open_bpf(const struct profile_request *request, const struct machine *machine,
		     struct counter **counter);
/* The reason is why BPF could not be used. */
int counter_open_fallback(const char *reason, struct counter **counter);

#endif
