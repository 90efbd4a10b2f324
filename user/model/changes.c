// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "mitigation/words.h"
#include "model/changes.h"
#include "model/compare/differences.h"

#define FILE_PREFIX "vulnerabilities."

static bool comes_of_the_form(const struct difference *difference,
			      const struct machine_facts *before, const struct machine_facts *after)
{
	const char *was = difference->before.text, *is = difference->after.text;

	if (strncmp(difference->name, FILE_PREFIX, strlen(FILE_PREFIX)) != 0)
		return has_word("paste_form unknown_wording", difference->name);
	/* A log leaves out some of each file's words. */
	if (same(before->paste_form, FORM_LOG) != same(after->paste_form, FORM_LOG))
		return true;
	if (was && is)
		return words_same(was, is);
	return !facts_is_whole(was ? after : before);
}

int changes_find(const struct machine_facts *before, struct status *status)
{
	struct differences *all = &status->differences;
	int err = machine_differences(before, &status->machine, all);
	size_t kept = 0;

	list_for_each(difference, *all) {
		if (!comes_of_the_form(difference, before, &status->machine))
			all->items[kept++] = *difference;
	}
	all->count = kept;
	return err;
}
