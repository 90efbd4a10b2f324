// SPDX-License-Identifier: GPL-2.0-only
#include <assert.h>

#include "base/array.h"
#include "output/terminal.h"
#include "output/text.h"

static const struct section *sections[16];
static size_t section_count;

void section_register(const struct section *section)
{
	size_t i = section_count++;

	assert(i < ARRAY_SIZE(sections));
	for (; i > 0 && sections[i - 1]->order > section->order; i--)
		sections[i] = sections[i - 1];
	sections[i] = section;
}

int text_print(const struct result *result, FILE *out)
{
	for (size_t i = 0; i < section_count; i++) {
		/* Between the heading and a profile stand only the measurements of its prices. */
		if (!result->profile || verbose || i == 0 || i == section_count - 1)
			sections[i]->print(result, out);
	}
	return 0;
}
