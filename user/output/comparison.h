/* SPDX-License-Identifier: GPL-2.0-only */
/* A comparison for people and for other programs. */
#ifndef SPECTOLL_OUTPUT_COMPARISON_H
#define SPECTOLL_OUTPUT_COMPARISON_H

#include "result/comparison.h"

void comparison_print(const struct comparison *comparison, FILE *out);
/* An indented line for each, with its kind. */
void differences_print(const struct differences *differences, FILE *out);

#endif
