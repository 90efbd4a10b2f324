/* SPDX-License-Identifier: GPL-2.0-only */
/* The mitigation table as a record, for programs that should keep no copy of it. */
#ifndef SPECTOLL_RESULT_CATALOGUE_H
#define SPECTOLL_RESULT_CATALOGUE_H

#include <stdio.h>

/* docs/mitigations.md describes the keys. */
int catalogue_print_json(FILE *out);

#endif
