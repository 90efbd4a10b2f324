/* SPDX-License-Identifier: GPL-2.0-only */
/* Records found by name, in order of first appearance. Each starts with `const char *name`. */
#ifndef SPECTOLL_MODEL_COMPARE_ROSTER_H
#define SPECTOLL_MODEL_COMPARE_ROSTER_H

#include <stddef.h>

struct roster {
	void **items;
	size_t count;
	void *tree;
};

void *roster_find(const struct roster *roster, const char *name);
/* Finds it, or adds a zeroed one that never moves. NULL, with the failure set, without memory. */
void *roster_get(struct roster *roster, const char *name, size_t bytes);
/* For a roster of bare names. */
int roster_add(struct roster *roster, const char *name);
const char *roster_name(const struct roster *roster, size_t index);
void roster_sort(struct roster *roster);
/* `release`, which may be NULL, frees what a record holds. */
void roster_free(struct roster *roster, void (*release)(void *record));

#define roster_for_each(record, roster) \
	for (size_t at_ = 0; at_ < (roster).count && ((record) = (roster).items[at_]); at_++)

#endif
