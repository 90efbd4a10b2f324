// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "base/keep.h"
#include "output/figure.h"
#include "output/notes.h"
#include "output/table.h"

const char *notes_mark(struct notes *notes, const char *text)
{
	size_t i = 0;

	while (i < notes->count && !same(notes->texts[i], text))
		i++;
	if (i == notes->count) {
		if (!array_push(notes->texts, notes->count))
			return out_of_memory;
		notes->texts[i] = keep(text);
	}
	return keepf("[%zu]", i + 1);
}

void notes_print(struct notes *notes, FILE *out)
{
	struct table table = { .columns = "rw", .indent = 2 };

	for (size_t i = 0; i < notes->count; i++)
		table_add(&table, "[%zu]\t%s", i + 1, printable(notes->texts[i]).text);
	table_print(&table, out);
	free(notes->texts);
	*notes = (struct notes){ 0 };
}
