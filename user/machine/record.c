// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "machine/record.h"
#include "result/bridge.h"

void record_set(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, json_text(text));
}

const char *record_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

bool record_is(const json_t *object, const char *key, const char *text)
{
	const char *value = record_text(object, key);

	return value && !strcmp(value, text);
}

bool record_is_true(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}
