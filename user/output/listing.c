// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "output/listing.h"
#include "output/notes.h"
#include "output/table.h"

/* What a line has room for in 80 columns. */
#define NAMES_COLUMNS 40

/* The first `segments` of an id. */
static const char *stem(const char *id, int segments)
{
	int length = strcspn(id, ".");

	while (--segments && id[length])
		length += 1 + strcspn(id + length + 1, ".");
	return keepf("%.*s", length, id);
}

static bool is_first_of_its_stem(const struct listing *listing, const struct entry *entry,
				 int segments)
{
	const struct entry *first = listing->benchmarks.items;

	while (!same(stem(first->id, segments), stem(entry->id, segments)))
		first++;
	return first == entry;
}

static void add_family(struct table *table, const struct listing *listing, const char *family,
		       struct notes *notes)
{
	const char *names = "", *marks = "", *more = "";
	size_t count = 0, in_default_run = 0, available = 0;

	list_for_each(entry, listing->benchmarks) {
		const char *mark, *name;

		if (!same(stem(entry->id, 1), family))
			continue;
		count++;
		in_default_run += entry->in_default_run.on;
		available += entry->available;
		mark = entry->reason ? notes_mark(notes, entry->reason) : "";
		if (!strstr(marks, mark))
			marks = keepf("%s%s", marks, mark);
		if (*more || !is_first_of_its_stem(listing, entry, 2))
			continue;
		name = keepf("%s%s%s", names, *names ? ", " : "",
			     strchr(stem(entry->id, 2), '.') + 1);
		if (strlen(name) + strlen("...") <= NAMES_COLUMNS)
			names = name;
		else
			more = "...";
	}
	table_add(table, "%s\t%zu\t%zu\t%zu\t%s\t%s%s", family, count, in_default_run, available,
		  marks, names, more);
}

static void print_families(const struct listing *listing, struct notes *notes, FILE *out)
{
	struct table table = { .columns = "lrrrlw", .indent = 2 };

	fputs("Benchmarks, by family. 'spectoll list FAMILY' describes each one.\n", out);
	table_add(&table, "family\tall\tdefault\there\t\tsuch as");
	list_for_each(entry, listing->benchmarks) {
		if (is_first_of_its_stem(listing, entry, 1))
			add_family(&table, listing, stem(entry->id, 1), notes);
	}
	table_print(&table, out);
}

static void add_entry(struct table *table, const struct entry *entry, struct notes *notes)
{
	if (!entry->for_other_kernels)
		table_add(table, "%c %s\t%s\t%s", entry->in_default_run.on ? '*' : ' ',
			  entry->id ?: entry->name,
			  entry->reason ? notes_mark(notes, entry->reason) : "", entry->summary);
}

void listing_print(const struct listing *listing, bool chosen, FILE *out)
{
	struct table table = { .columns = "lrw" };
	struct notes notes = { 0 };

	if (chosen || verbose) {
		fputs("Benchmarks (* is in a default run; --all or a name runs the rest)\n", out);
		list_for_each(entry, listing->benchmarks)
			add_entry(&table, entry, &notes);
		table_print(&table, out);
	} else {
		print_families(listing, &notes, out);
	}
	if (!chosen) {
		fputs("\nArms: states that --arm measures beside the default one, in the same "
		      "boot\n",
		      out);
		list_for_each(entry, listing->arms)
			add_entry(&table, entry, &notes);
		table_print(&table, out);
	}
	if (notes.count)
		fputs("\nCannot run here\n", out);
	notes_print(&notes, out);
}
