// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stands in for the tracer under refill_record(). The arguments are the workload's CPU time, then
 * each program's number of slices; stdin has a timed slice on each line.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "profile/refill.h"

static struct program programs[PROGRAM_SLOTS];

const struct program *tracer_programs(const struct tracer *tracer)
{
	(void)tracer;
	return programs;
}

bool tracer_next_slice(struct tracer *tracer, struct slice *slice)
{
	char before;

	(void)tracer;
	if (scanf("%hu %c %u", &slice->program, &before, &slice->ns) != 3)
		return false;
	slice->intruder = before == 'f' ? ROLE_FLUSHER : before == 'c' ? ROLE_CONTROL : ROLE_NONE;
	return true;
}

int main(int argc, char **argv)
{
	struct refill refill = { .low_ns = NAN, .high_ns = NAN };

	for (int i = 2; i < argc; i++)
		programs[i - 2].entries = strtoull(argv[i], NULL, 10);
	if (argc < 2 || refill_record(NULL, strtod(argv[1], NULL), &refill))
		return 1;
	printf("%.17g\n%.17g\n%.17g\n%s\n", refill.low_ns, refill.high_ns, refill.flushes,
	       refill.reason.text ?: "");
	return 0;
}
