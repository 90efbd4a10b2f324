// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/error.h"
#include "machine/journal.h"
#include "machine/knob.h"
#include "machine/root.h"

static bool allowed;
static struct journal journal;

/* Nothing else is ever written, whatever a journal says. */
static int check_known(const char *path)
{
	static const char *const knobs[] = {
		SYS_CPU "/smt/control",
		SYS_CPU "/cpu+([0-9])/online",
		SYS_CPU "/cpu+([0-9])/cpuidle/state+([0-9])/disable",
		"/sys/kernel/debug/x86/@(pti|ibrs|retp|ibpb|ssbd)_enabled",
	};

	for (size_t i = 0; i < ARRAY_SIZE(knobs); i++) {
		if (!fnmatch(knobs[i], path, FNM_EXTMATCH))
			return 0;
	}
	return fail(EINVAL, "%s is no knob that spectoll changes", path);
}

void knobs_allow(void)
{
	allowed = true;
}

static int open_clean_journal(void)
{
	int err;

	if (journal.is_open)
		return 0;
	err = journal_open(&journal);
	if (err || !journal.count)
		return err;
	journal_close(&journal);
	return fail(EBUSY, "an earlier run left the system changed; run 'spectoll restore' first");
}

int knobs_check_allowed(const char *what)
{
	if (!allowed)
		return fail(EPERM,
			    "%s changes the whole system, so it needs --allow-system-changes",
			    what);
	return open_clean_journal();
}

bool knobs_left_changed(void)
{
	return journal_exists();
}

int knob_remember(const char *path)
{
	struct journal_entry entry, *slot;
	int err = check_known(path) ?: knobs_check_allowed(path);

	if (err)
		return err;
	for (size_t i = 0; i < journal.count; i++) {
		if (!strcmp(journal.entries[i].path, path))
			return 0;
	}
	snprintf(entry.path, sizeof(entry.path), "%s", path);
	err = root_read(entry.value, sizeof(entry.value), "%s", path);
	if (err)
		return err;
	if (!*entry.value || strchr(entry.value, '\n'))
		return fail(EINVAL, "%s holds no single value that could be put back", path);
	slot = array_push(journal.entries, journal.count);
	if (!slot)
		return -ENOMEM;
	*slot = entry;
	err = journal_save(&journal);
	if (err)
		journal.count--;
	return err;
}

static bool reads_as(const char *path, const char *value)
{
	char now[64];

	return !check_known(path) && !root_read(now, sizeof(now), "%s", path) &&
	       !strcmp(now, value);
}

static int write_knob(const char *path, const char *value)
{
	char full[PATH_MAX];
	int fd, err = check_known(path);

	if (err || reads_as(path, value))
		return err;
	fd = open(root_path(full, "%s", path), O_WRONLY | O_TRUNC | O_CLOEXEC);
	if (fd < 0 || write(fd, value, strlen(value)) < 0)
		err = fail_errno("cannot write '%s' to %s", value, path);
	if (fd >= 0)
		close(fd);
	if (!err && !reads_as(path, value))
		err = fail(EIO, "%s took '%s', but does not read so afterwards", path, value);
	return err;
}

int knob_set(const char *path, const char *value)
{
	return knob_remember(path) ?: write_knob(path, value);
}

static const struct journal_entry *first_astray(void)
{
	for (size_t i = 0; i < journal.count; i++) {
		if (!reads_as(journal.entries[i].path, journal.entries[i].value))
			return &journal.entries[i];
	}
	return NULL;
}

int knobs_restore(void)
{
	const struct journal_entry *astray;

	if (!journal.count)
		return 0;
	/* Knobs can be coupled, so one that is back may be moved again by the next. */
	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = journal.count; i--;)
			write_knob(journal.entries[i].path, journal.entries[i].value);
		astray = first_astray();
		if (!astray) {
			journal.count = 0;
			return journal_save(&journal);
		}
	}
	if (check_known(astray->path))
		return fail(EINVAL, "%s, and is left alone; take its line out of " JOURNAL,
			    failure());
	return fail(EIO, "cannot put %s back to '%s'; 'spectoll restore' tries again", astray->path,
		    astray->value);
}

int knobs_recover(void)
{
	size_t count;
	int err;

	if (!journal_exists())
		return 0;
	err = journal_open(&journal);
	if (err)
		return err;
	count = journal.count;
	err = count ? knobs_restore() : journal_save(&journal);
	for (size_t i = count; i-- && !err;)
		printf("%s is %s again\n", journal.entries[i].path, journal.entries[i].value);
	journal_close(&journal);
	return err ?: (int)count;
}
