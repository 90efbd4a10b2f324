/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The file that lets `spectoll restore` undo a killed run's changes. It lives in /run, since a
 * reboot puts the knobs back by itself. Whoever has it open holds its lock.
 */
#ifndef SPECTOLL_MACHINE_JOURNAL_H
#define SPECTOLL_MACHINE_JOURNAL_H

#include <stdbool.h>
#include <stddef.h>

#define JOURNAL_FOLDER "/run/spectoll"
#define JOURNAL JOURNAL_FOLDER "/journal"

struct journal_entry {
	char path[256];
	char value[64];
};

struct journal {
	bool is_open;
	int lock_fd;
	struct journal_entry *entries;
	size_t count;
};

bool journal_exists(void);
/* Takes the lock, and reads what an earlier process left. */
int journal_open(struct journal *journal);
/* Writes the entries; with none, removes the file. */
int journal_save(const struct journal *journal);
void journal_close(struct journal *journal);

#endif
