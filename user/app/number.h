/* SPDX-License-Identifier: GPL-2.0-only */
/* Numbers as other programs print them: read rightly, or refused. */
#ifndef SPECTOLL_APP_NUMBER_H
#define SPECTOLL_APP_NUMBER_H

#include <stddef.h>

/*
 * Reads exactly these bytes. A decimal comma and groups of thousands are taken where they can mean
 * only one thing: "1234,5" and "1,234.5" are, "1,234" is not.
 */
int number_parse(const char *text, size_t bytes, double *value);

/* The same, or else a time as time(1) and the shells print it, in seconds: 1:02.50 or 1m2.500s. */
int number_parse_any(const char *text, size_t bytes, double *value);

/* Bytes of a mark that can only group digits, as in 1_234 and 1'234; or 0. */
size_t number_mark_bytes(const char *text);

/* Reads the word after any blanks, less a comma that ends it. The suffix may be k, M or G. */
int number_parse_word(const char *text, double *value);

#endif
