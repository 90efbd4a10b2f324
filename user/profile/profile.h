/* SPDX-License-Identifier: GPL-2.0-only */
/* Follows a workload to its end, and records what it made the kernel do. */
#ifndef SPECTOLL_PROFILE_PROFILE_H
#define SPECTOLL_PROFILE_PROFILE_H

#include "machine/machine.h"
#include "profile/target.h"
#include "result/result.h"

struct profile_request {
	struct target target;
	bool exact;
	bool refill;
	bool stdout_to_stderr; /* the command's, when ours carries JSON */
	double duration_seconds; /* 0 has no limit */
};

/*
 * Adds the profile to the result, not yet priced. Ctrl-C is the ordinary end for a running process
 * or a cgroup; any other stop signal is left for interrupted().
 */
int profile_run(const struct profile_request *request, const struct machine *machine,
		struct result *result);

#endif
