/* SPDX-License-Identifier: GPL-2.0-only */
/* A record's values without their C types, for code that lists whatever two records differ in. */
#ifndef SPECTOLL_RESULT_LEAVES_H
#define SPECTOLL_RESULT_LEAVES_H

#include "result/codec.h"

/* `group` is the key of the object that holds the value, or NULL at the top. */
typedef int leaf_visitor(const char *group, const char *key, struct scalar value, void *context);

/* Visits what saving the record would write, unknown keys included, two levels deep. */
int codec_leaves(const struct shape *shape, const void *record, leaf_visitor *visit, void *context);
/* The value of the field with this key. */
struct scalar codec_leaf(const struct shape *shape, const void *record, const char *key);

/* NULL and "" give null, and so does NAN. */
struct scalar scalar_of_text(const char *text);
struct scalar scalar_of_whole(double number);
struct scalar scalar_of_list(const struct scalar *items, size_t count);
/* For people: four digits, "on" and "off", "(absent)". */
const char *scalar_describe(struct scalar scalar);

#endif
