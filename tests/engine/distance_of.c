// SPDX-License-Identifier: GPL-2.0-only
/* distance_of < rounds: each line is a round trip before and after. Prints which rounds count. */
#include <stdio.h>

#include "engine/job.h"

int main(void)
{
	static struct job_round rounds[MAX_ROUNDS];
	static struct batch quiet = { .ticks_per_op = 1 };
	struct job job = { .rounds = rounds };
	double before, after;

	while (job.round_count < MAX_ROUNDS && scanf("%lf %lf", &before, &after) == 2)
		rounds[job.round_count++].round = (struct round){
			.round_trip_ticks = { before, after }, .batch_count = 1, .batches = &quiet
		};
	job_recount(&job);
	for (size_t i = 0; i < job.round_count; i++)
		printf("%d ", job_round_is_quiet(&rounds[i]));
	return 0;
}
