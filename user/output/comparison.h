/* SPDX-License-Identifier: GPL-2.0-only */
/* A comparison for people and for other programs. */
#ifndef SPECTOLL_OUTPUT_COMPARISON_H
#define SPECTOLL_OUTPUT_COMPARISON_H

#include "result/comparison.h"

/* One sentence to quote: what got slower, or how large a slowdown the data still allow. */
const char *comparison_summary(const struct comparison *comparison);

/* Each needs the comparison's summary to be set. */
void comparison_print_text(const struct comparison *comparison, FILE *out);
void comparison_print_mail(const struct comparison *comparison, FILE *out);
void comparison_print_markdown(const struct comparison *comparison, FILE *out);
void comparison_print_ktap(const struct comparison *comparison, FILE *out);
void comparison_print_junit(const struct comparison *comparison, FILE *out);

/* An indented line for each, with its kind. */
void differences_print(const struct differences *differences, FILE *out);

#endif
