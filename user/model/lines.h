/* SPDX-License-Identifier: GPL-2.0-only */
/* What each mitigation runs in an event, and what that costs. */
#ifndef SPECTOLL_MODEL_LINES_H
#define SPECTOLL_MODEL_LINES_H

#include "model/price.h"

/* Adds the account's lines and its unknown mitigations, and takes the active lines off its rest. */
int lines_add(const struct price_book *book, enum event event, struct account *account);

#endif
