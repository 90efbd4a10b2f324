// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "result/folder.h"

struct walk {
	result_visitor *visit;
	void *context;
	size_t visited;
};

static int visit_file(struct walk *walk, const char *path)
{
	struct result result;
	int err = result_load(path, &result);

	if (err)
		return err;
	walk->visited++;
	err = walk->visit(path, &result, walk->context);
	result_free(&result);
	return err;
}

static int is_visible_json(const struct dirent *entry)
{
	const char *extension = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && extension && !strcasecmp(extension, ".json");
}

static int visit_entry(struct walk *walk, const char *folder, const char *name)
{
	const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
	struct stat st;
	char *path;
	int err = 0;

	if (asprintf(&path, "%s%s%s", folder, slash, name) < 0)
		return fail_no_memory();
	/* Opening a FIFO would wait for ever. A dangling link is a lost result: let it fail. */
	if (stat(path, &st) || S_ISREG(st.st_mode))
		err = visit_file(walk, path);
	if (err == -ENOMSG) {
		warning("passed over %s, which is not a spectoll result", path);
		err = 0;
	}
	free(path);
	return err;
}

int result_for_each(const char *path, result_visitor *visit, void *context)
{
	struct walk walk = { visit, context, 0 };
	struct dirent **entries;
	struct stat st;
	int count, err = 0;

	if (!strcmp(path, "-") || stat(path, &st) || !S_ISDIR(st.st_mode))
		return visit_file(&walk, path);
	count = scandir(path, &entries, is_visible_json, versionsort);
	if (count < 0)
		return fail_errno("cannot read %s", path);
	for (int i = 0; i < count; i++) {
		err = err ?: visit_entry(&walk, path, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	if (!err && !walk.visited)
		return fail(ENOENT,
			    "%s holds no result (*.json); name the folder that holds the files "
			    "themselves",
			    path);
	return err;
}
