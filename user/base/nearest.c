// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <sys/param.h>

#include "base/keep.h"
#include "base/nearest.h"

#define COMPARED_BYTES 64

static unsigned int edit_distance(const char *a, const char *b)
{
	size_t a_length = strnlen(a, COMPARED_BYTES), b_length = strnlen(b, COMPARED_BYTES);
	unsigned int row[COMPARED_BYTES + 1];

	for (size_t j = 0; j <= COMPARED_BYTES; j++)
		row[j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		unsigned int diagonal = row[0]++;

		for (size_t j = 1; j <= b_length; j++) {
			unsigned int replace = diagonal + (a[i - 1] != b[j - 1]);

			diagonal = row[j];
			row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[b_length];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	unsigned int distance = edit_distance(nearest->typed, name);

	/* People leave out the family: "getpid" is near "syscall.getppid". */
	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
		distance = MIN(distance, edit_distance(nearest->typed, dot + 1) + 1);
	if (!nearest->best || distance < nearest->distance) {
		nearest->best = name;
		nearest->distance = distance;
	}
}

/* Two letters that changed places are two edits. */
bool nearest_is_near(const struct nearest *nearest)
{
	size_t length = strnlen(nearest->typed, COMPARED_BYTES);

	return nearest->best && nearest->distance < length &&
	       nearest->distance <= MAX(2, length / 4);
}

const char *nearest_hint(const struct nearest *nearest)
{
	return nearest_is_near(nearest) ? keepf("did you mean '%s'? ", nearest->best) : "";
}
