/* SPDX-License-Identifier: GPL-2.0-only */
/* The codec's JSON side, for result/ alone. */
#ifndef SPECTOLL_RESULT_CODEC_JSON_H
#define SPECTOLL_RESULT_CODEC_JSON_H

#include <jansson.h>

#include "result/codec.h"

/* Reads into a record that codec_init() has made. The caller frees it, even after a failure. */
int codec_read(const struct shape *shape, json_t *object, void *record);
/* NULL without memory. */
json_t *codec_write(const struct shape *shape, const void *record);
struct scalar scalar_of_json(const json_t *value);

static inline struct kept *kept_of(const struct shape *shape, const void *record)
{
	return (struct kept *)((char *)record + shape->kept_offset);
}

static inline char **items_of(const struct field *field, const void *record)
{
	return (char **)((char *)record + field->offset);
}

static inline size_t *count_of(const struct field *field, const void *record)
{
	return (size_t *)((char *)record + field->count_offset);
}

/* A map's name is the first member of its item. */
static inline char *item_at(const struct field *field, const void *record, size_t index)
{
	return *items_of(field, record) + index * field->item_bytes;
}

/* Makes a value absent, in memory that is zeroed. */
void value_init(const struct field *field, void *value);
/* Zeroed room for a list's items, which list_push() can grow. */
char *items_new(const struct field *field, size_t count);

#endif
