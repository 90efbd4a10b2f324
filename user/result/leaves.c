// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdlib.h>

#include "result/codec_json.h"
#include "result/leaves.h"

int codec_leaves(const struct shape *shape, const void *record, leaf_visitor *visit, void *context)
{
	json_t *object = codec_write(shape, record), *value, *inner;
	int err = object ? 0 : fail_no_memory();
	const char *key, *inner_key;

	json_object_foreach(object, key, value) {
		if (!json_is_object(value))
			err = err ?: visit(NULL, key, scalar_of_json(value), context);
		json_object_foreach(value, inner_key, inner)
			err = err ?: visit(key, inner_key, scalar_of_json(inner), context);
	}
	json_decref(object);
	return err;
}

struct scalar codec_leaf(const struct shape *shape, const void *record, const char *key)
{
	for (size_t i = 0; i < shape->field_count; i++) {
		if (same(shape->fields[i].key, key))
			return codec_value(&shape->fields[i], record);
	}
	return (struct scalar){ 0 };
}

struct scalar scalar_of_text(const char *text)
{
	return (struct scalar){ .kind = text && *text ? SCALAR_TEXT : SCALAR_NULL, .text = text };
}

struct scalar scalar_of_whole(double number)
{
	return (struct scalar){ .kind = isnan(number) ? SCALAR_NULL : SCALAR_WHOLE,
				.number = number };
}

struct scalar scalar_of_list(const struct scalar *items, size_t count)
{
	struct scalars {
		struct scalar *items;
		size_t count;
	} list = { (struct scalar *)items, count };

	return codec_value(&(struct field)ARRAY_AS(scalars, items, count, ""), &list);
}

const char *scalar_describe(struct scalar scalar)
{
	const char *text;
	json_t *json;
	char *dump;

	if (scalar.kind == SCALAR_NULL || scalar.kind == SCALAR_TEXT)
		return scalar.kind == SCALAR_TEXT ? scalar.text : "(absent)";
	if (scalar.kind == SCALAR_BOOL)
		return scalar.number ? "on" : "off";
	if (scalar.kind != SCALAR_JSON)
		return keepf(scalar.kind == SCALAR_WHOLE ? "%.0f" : "%.4g", scalar.number);
	json = json_loads(scalar.text, JSON_ALLOW_NUL, NULL);
	dump = json_dumps(json, JSON_REAL_PRECISION(4));
	text = keep(dump) ?: scalar.text;
	free(dump);
	json_decref(json);
	return text;
}
