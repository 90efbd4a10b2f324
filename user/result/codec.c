// SPDX-License-Identifier: GPL-2.0-only
/* The life of a record that a shape describes: made absent, copied and freed. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "result/codec_json.h"

#define for_each_field(field, shape)                      \
	for (const struct field *field = (shape)->fields; \
	     field < (shape)->fields + (shape)->field_count; field++)

static void fields_init(const struct shape *shape, char *record)
{
	for_each_field(field, shape) {
		if (field->form == FIELD_ONE)
			value_init(field, record + field->offset);
	}
}

void value_init(const struct field *field, void *value)
{
	if (field->type == FIELD_FIGURE)
		*(double *)value = NAN;
	else if (field->type == FIELD_OBJECT)
		fields_init(field->shape, value);
}

void codec_init(const struct shape *shape, void *record)
{
	fields_init(shape, memset(record, 0, shape->bytes));
}

void *codec_new(const struct shape *shape)
{
	void *record = malloc(shape->bytes);

	if (record)
		codec_init(shape, record);
	else
		failure_set("out of memory");
	return record;
}

char *items_new(const struct field *field, size_t count)
{
	size_t room = 1;

	while (room < count)
		room *= 2;
	return calloc(room, field->item_bytes);
}

static void fields_free(const struct shape *shape, char *record);

static void value_free(const struct field *field, void *value)
{
	if (field->type == FIELD_OBJECT)
		fields_free(field->shape, value);
	if (field->type == FIELD_POINTER && *(void **)value) {
		fields_free(field->shape, *(void **)value);
		free(*(void **)value);
	}
}

static void fields_free(const struct shape *shape, char *record)
{
	json_decref(kept_of(shape, record)->source);
	for_each_field(field, shape) {
		if (field->form == FIELD_ONE) {
			value_free(field, record + field->offset);
		} else if (*items_of(field, record)) {
			for (size_t i = 0; i < *count_of(field, record); i++)
				value_free(field, item_at(field, record, i) + field->value_offset);
			free(*items_of(field, record));
		}
	}
}

void codec_free(const struct shape *shape, void *record)
{
	fields_free(shape, record);
	codec_init(shape, record);
}

/*
 * These give a shallow copy memory of its own. They go on after a failure, and leave NULL where
 * they got none, so that the copy shares nothing and can be freed.
 */
static bool fields_unshare(const struct shape *shape, char *record);

static bool value_unshare(const struct field *field, void *value)
{
	void *shared, *own;

	if (field->type != FIELD_POINTER)
		return field->type != FIELD_OBJECT || fields_unshare(field->shape, value);
	shared = *(void **)value;
	if (!shared)
		return true;
	own = *(void **)value = malloc(field->shape->bytes);
	return own && fields_unshare(field->shape, memcpy(own, shared, field->shape->bytes));
}

static bool items_unshare(const struct field *field, char *record)
{
	char *shared = *items_of(field, record), *own;
	size_t count = *count_of(field, record);
	bool whole = true;

	if (!shared)
		return true;
	own = *items_of(field, record) = items_new(field, count);
	if (!own)
		return false;
	memcpy(own, shared, count * field->item_bytes);
	for (size_t i = 0; i < count; i++)
		whole &= value_unshare(field, item_at(field, record, i) + field->value_offset);
	return whole;
}

static bool fields_unshare(const struct shape *shape, char *record)
{
	bool whole = true;

	json_incref(kept_of(shape, record)->source);
	for_each_field(field, shape)
		whole &= field->form == FIELD_ONE ? value_unshare(field, record + field->offset) :
						    items_unshare(field, record);
	return whole;
}

int codec_copy(const struct shape *shape, void *copy, const void *record)
{
	if (fields_unshare(shape, memcpy(copy, record, shape->bytes)))
		return 0;
	codec_free(shape, copy);
	return fail_no_memory();
}

bool codec_had(const struct shape *shape, const void *record, const char *key)
{
	for_each_field(field, shape) {
		if (same(field->key, key))
			return kept_of(shape, record)->fields_read >> (field - shape->fields) & 1;
	}
	return false;
}
