// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/error.h"
#include "base/file.h"
#include "machine/journal.h"
#include "machine/root.h"

#define BOOT_ID "/proc/sys/kernel/random/boot_id"
#define LIMIT_BYTES (4 << 20)

/* The first line is the boot's id, for a /run that outlives a boot. Then "PATH VALUE" lines. */
static void read_boot_id(char *id, size_t bytes)
{
	if (root_read(id, bytes, BOOT_ID))
		snprintf(id, bytes, "unknown");
}

bool journal_exists(void)
{
	char path[PATH_MAX];

	return access(root_path(path, JOURNAL), F_OK) == 0 || errno == EACCES;
}

static int parse(struct journal *journal, char *text, const char *path)
{
	char boot_id[64], *line = strsep(&text, "\n");

	read_boot_id(boot_id, sizeof(boot_id));
	if (strcmp(line, boot_id) != 0)
		return 0;
	while ((line = strsep(&text, "\n")) && *line) {
		struct journal_entry *entry = array_push(journal->entries, journal->count);

		if (!entry)
			return -ENOMEM;
		if (sscanf(line, "%255s %63[^\n]", entry->path, entry->value) != 2)
			return fail(EINVAL,
				    "line %zu of %s is damaged; put the knobs that it names "
				    "back by hand, and remove it",
				    journal->count + 1, path);
	}
	return 0;
}

/* Whoever can write the journal chooses what `restore` does as root. A link has every mode bit. */
static int check_ours(const char *name)
{
	char path[PATH_MAX];
	struct stat found;

	if (lstat(root_path(path, "%s", name), &found))
		return 0;
	if (found.st_uid && found.st_uid != geteuid())
		return fail(EPERM, "%s belongs to another user, and is not trusted; remove it",
			    path);
	if (found.st_mode & (S_IWGRP | S_IWOTH))
		return fail(EPERM,
			    "other users can write %s, so it is not trusted; check it, then run "
			    "chmod go-w on it",
			    path);
	return 0;
}

static int take_lock(void)
{
	/* A record lock, which a forked child does not inherit and so cannot keep alive. */
	struct flock whole = { .l_type = F_WRLCK };
	char path[PATH_MAX];
	int fd, err;

	mkdir(root_path(path, "/run"), 0755);
	mkdir(root_path(path, JOURNAL_FOLDER), 0755);
	err = check_ours(JOURNAL_FOLDER) ?: check_ours(JOURNAL);
	if (err)
		return err;
	fd = open(root_path(path, JOURNAL_FOLDER "/lock"),
		  O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_errno("changing the system needs root; cannot open %s", path);
	if (fcntl(fd, F_SETLK, &whole)) {
		close(fd);
		return fail(EBUSY, "another spectoll is changing this system; wait for it to end");
	}
	return fd;
}

int journal_open(struct journal *journal)
{
	char path[PATH_MAX], *text;
	int fd = take_lock(), err;
	size_t bytes;

	if (fd < 0)
		return fd;
	*journal = (struct journal){ .is_open = true, .lock_fd = fd };
	err = file_read(root_path(path, JOURNAL), LIMIT_BYTES, &text, &bytes);
	if (err == -ENOENT)
		return 0;
	err = err ?: parse(journal, text, path);
	free(text);
	if (err)
		journal_close(journal);
	return err;
}

int journal_save(const struct journal *journal)
{
	char path[PATH_MAX], boot_id[64], *text = NULL;
	size_t bytes;
	mode_t mask;
	FILE *out;
	int err;

	root_path(path, JOURNAL);
	if (!journal->count)
		return unlink(path) && errno != ENOENT ? fail_errno("cannot remove %s", path) : 0;
	out = open_memstream(&text, &bytes);
	if (!out)
		return fail_no_memory();
	read_boot_id(boot_id, sizeof(boot_id));
	fprintf(out, "%s\n", boot_id);
	for (size_t i = 0; i < journal->count; i++)
		fprintf(out, "%s %s\n", journal->entries[i].path, journal->entries[i].value);
	mask = umask(077);
	err = fclose(out) ? fail_no_memory() : file_replace(path, text, bytes);
	umask(mask);
	free(text);
	return err;
}

void journal_close(struct journal *journal)
{
	if (journal->is_open)
		close(journal->lock_fd);
	free(journal->entries);
	*journal = (struct journal){ 0 };
}
