// SPDX-License-Identifier: GPL-2.0-only
/* share_of BUDGET < spreads: prints the run's three limits, then each row's share. */
#include <stdio.h>
#include <stdlib.h>

#include "engine/share.h"

#define MAX_JOBS 1000

int main(int argc, char **argv)
{
	static struct bench benches[MAX_JOBS];
	static struct job jobs[MAX_JOBS];
	struct run_request request = { .budget_seconds = argc > 1 ? strtod(argv[1], NULL) : 0 };
	struct plan plan = { .jobs = jobs };
	struct time_limits limits;

	for (size_t i = 0; i < MAX_JOBS && scanf("%lf", &benches[i].spread) == 1; i++)
		jobs[plan.job_count++].context.bench = &benches[i];
	limits = shares_assign(&request, &plan);
	printf("%g %g %g\n", limits.patience_seconds, limits.waiting_seconds,
	       limits.budget_seconds);
	for (size_t i = 0; i < plan.job_count; i++)
		printf("%g ", jobs[i].share_seconds);
	return 0;
}
