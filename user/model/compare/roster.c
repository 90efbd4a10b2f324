// SPDX-License-Identifier: GPL-2.0-only
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/keep.h"
#include "model/compare/roster.h"

static int by_name(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void *roster_find(const struct roster *roster, const char *name)
{
	void **found = tfind(&name, &roster->tree, by_name);

	return found ? *found : NULL;
}

void *roster_get(struct roster *roster, const char *name, size_t bytes)
{
	const char **record = roster_find(roster, name);
	void **slot;

	if (record)
		return record;
	record = calloc(1, bytes);
	slot = record ? array_push(roster->items, roster->count) : NULL;
	if (slot) {
		*slot = record;
		*record = keep(name);
		if (tsearch(record, &roster->tree, by_name))
			return record;
		roster->count--;
	}
	free(record);
	failure_set("out of memory");
	return NULL;
}

int roster_add(struct roster *roster, const char *name)
{
	return roster_get(roster, name, sizeof(name)) ? 0 : -ENOMEM;
}

const char *roster_name(const struct roster *roster, size_t index)
{
	return *(const char **)roster->items[index];
}

static int by_records_name(const void *left, const void *right)
{
	return by_name(*(void *const *)left, *(void *const *)right);
}

void roster_sort(struct roster *roster)
{
	if (roster->count)
		qsort(roster->items, roster->count, sizeof(*roster->items), by_records_name);
}

static void leave(void *record)
{
	(void)record;
}

void roster_free(struct roster *roster, void (*release)(void *record))
{
	tdestroy(roster->tree, leave);
	for (size_t i = 0; i < roster->count; i++) {
		(release ?: leave)(roster->items[i]);
		free(roster->items[i]);
	}
	free(roster->items);
}
