// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>

#include "cmd/command.h"
#include "machine/knob.h"

static int restore(int count, char **operands)
{
	int restored = knobs_recover();

	(void)count;
	(void)operands;
	if (restored == 0)
		puts("Nothing to restore.");
	return restored < 0 ? restored : EXIT_FINE;
}

static const struct command restore_command = {
	.name = "restore",
	.summary = "Undo the changes to the system that a killed run left behind",
	.examples = "spectoll restore",
	.run = restore,
};
COMMAND(restore_command)
