// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "machine/root.h"
#include "mitigation/words.h"
#include "profile/interrupts.h"

/* Rows that count no entry to the kernel, or one that another row has too: TLB is within CAL. */
#define NOT_ENTRIES "TLB PMI RTR MCP ERR MIS"
#define TOLERANCE 0.02
#define FEW 10

static double sum_of_row(const char *cells, int cpus)
{
	double sum = 0;
	char *end;

	for (int cpu = 0; cpu < cpus; cpu++, cells = end)
		sum += strtoull(cells, &end, 10);
	return sum;
}

double interrupts_listed(void)
{
	char path[PATH_MAX], *line = NULL;
	FILE *file = fopen(root_path(path, "/proc/interrupts"), "re");
	size_t capacity = 0;
	double sum = 0;
	int cpus = 0;

	if (!file)
		return NAN;
	if (getline(&line, &capacity, file) > 0) {
		for (const char *name = line; (name = strstr(name, "CPU")); name++)
			cpus++;
	}
	while (cpus && getline(&line, &capacity, file) > 0) {
		char *colon = strchr(line, ':');

		if (!colon)
			continue;
		*colon = '\0';
		if (!has_word(NOT_ENTRIES, line + strspn(line, " ")))
			sum += sum_of_row(colon + 1, cpus);
	}
	free(line);
	fclose(file);
	return cpus ? sum : NAN;
}

double interrupts_missed(double listed, double traced)
{
	return listed - traced <= TOLERANCE * listed + FEW ? 0 : listed - traced;
}
