/* SPDX-License-Identifier: GPL-2.0-only */
/* Which vulnerabilities files we know, and whether we know every word that one of them says. */
#ifndef SPECTOLL_MITIGATION_WORDING_H
#define SPECTOLL_MITIGATION_WORDING_H

#include "mitigation/table.h"
#include "mitigation/words.h"

/* The row's phrase that this clause of this file is, or NULL. */
const struct phrase *phrase_find(const struct mitigation *row, const char *file,
				 struct clause clause);

bool wording_is_known(const char *file, const char *text);

/* The files that any phrase names, in no order; NULL past the last. */
const char *wording_file_at(size_t index);
bool wording_has_file(const char *name);

#endif
