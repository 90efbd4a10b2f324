// SPDX-License-Identifier: GPL-2.0-only
/* JSON values for what jansson would refuse. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/error.h"
#include "result/bridge.h"

json_t *json_figure(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

double json_figure_value(const json_t *value)
{
	return json_is_number(value) ? json_number_value(value) : NAN;
}

/* The length of the well-formed UTF-8 sequence that starts here, or 0. */
static size_t sequence_bytes(const unsigned char *c)
{
	size_t bytes = c[0] < 0xe0 ? 2 : c[0] < 0xf0 ? 3 : 4;
	/* These rule out overlong forms, surrogates and whatever lies past U+10FFFF. */
	unsigned char least = c[0] == 0xe0 ? 0xa0 : c[0] == 0xf0 ? 0x90 : 0x80;
	unsigned char most = c[0] == 0xed ? 0x9f : c[0] == 0xf4 ? 0x8f : 0xbf;

	if (c[0] < 0x80)
		return 1;
	if (c[0] < 0xc2 || c[0] > 0xf4 || c[1] < least || c[1] > most)
		return 0;
	for (size_t i = 2; i < bytes; i++) {
		if ((c[i] & 0xc0) != 0x80)
			return 0;
	}
	return bytes;
}

json_t *json_text(const char *text)
{
	static const char replacement[] = "\xef\xbf\xbd";
	char *mended, *end;
	json_t *value;

	if (!text)
		return json_null();
	end = mended = malloc(strlen(text) * strlen(replacement) + 1);
	if (!mended)
		return NULL;
	while (*text) {
		size_t bytes = sequence_bytes((const unsigned char *)text);

		end = bytes ? mempcpy(end, text, bytes) : stpcpy(end, replacement);
		text += bytes ?: 1;
	}
	value = json_stringn(mended, end - mended);
	free(mended);
	return value;
}

static int by_name(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* jansson keeps the order of insertion. Without memory the order stays as it is. */
void json_sort_keys(json_t *object)
{
	json_t *copy = json_is_object(object) ? json_copy(object) : NULL, *value;
	const char **keys = calloc(json_object_size(copy) + 1, sizeof(*keys)), *key;
	size_t count = 0;

	if (copy && keys) {
		json_object_foreach(copy, key, value)
			keys[count++] = key;
		qsort(keys, count, sizeof(*keys), by_name);
		json_object_clear(object);
	}
	for (size_t i = 0; i < count; i++)
		json_object_set_nocheck(object, keys[i], json_object_get(copy, keys[i]));
	free(keys);
	json_decref(copy);
}

/* With 15 digits 995.1 stays 995.1, however often it is loaded and saved. */
#define DUMP_FLAGS (JSON_INDENT(1) | JSON_REAL_PRECISION(15) | JSON_ENCODE_ANY)

int json_print(const json_t *value, FILE *out)
{
	if (json_dumpf(value, out, DUMP_FLAGS) || fputc('\n', out) == EOF)
		return fail_errno("cannot write the JSON");
	return 0;
}

int json_save(const json_t *value, const char *path)
{
	char *text = json_dumps(value, DUMP_FLAGS);
	size_t length;
	int err;

	if (!text)
		return fail_no_memory();
	length = strlen(text);
	text[length] = '\n';
	err = file_replace(path, text, length + 1);
	free(text);
	return err;
}
