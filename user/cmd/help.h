/* SPDX-License-Identifier: GPL-2.0-only */
/* --help, from the commands' descriptors. The man page and bash completion read it too. */
#ifndef SPECTOLL_CMD_HELP_H
#define SPECTOLL_CMD_HELP_H

#include <stdio.h>

#include "cmd/command.h"

void help_overview(FILE *out);
void help_command(const struct command *command);

#endif
