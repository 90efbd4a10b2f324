// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "result/decode.h"
#include "base/error.h"

/* jansson's own limit is fixed when it is built, and is far higher than ours. */
static bool nested_too_deeply(const char *text, size_t bytes)
{
	bool quoted = false;
	long depth = 0;

	for (size_t i = 0; i < bytes && depth <= RESULT_MAX_DEPTH; i++) {
		if (text[i] == '"')
			quoted = !quoted;
		else if (quoted)
			i += text[i] == '\\';
		else if (text[i] == '[' || text[i] == '{')
			depth++;
		else if (text[i] == ']' || text[i] == '}')
			depth--;
	}
	return depth > RESULT_MAX_DEPTH;
}

static size_t blank_bytes(const char *text, size_t bytes)
{
	size_t i = 0;

	while (i < bytes && isspace((unsigned char)text[i]))
		i++;
	return i;
}

static bool ends_whole(const char *text, size_t bytes)
{
	return bytes && (text[bytes - 1] == '}' || text[bytes - 1] == '\n');
}

static int decode_utf8(const char *text, size_t bytes, json_t **top)
{
	const size_t flags = JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL;
	size_t first = blank_bytes(text, bytes);
	json_error_t error;

	if (first == bytes)
		return fail(EINVAL, "the file is empty; make a result with 'spectoll run -o FILE'");
	if (text[first] != '{' && text[first] != '[')
		return fail(EINVAL, "not JSON, so not a spectoll result; "
				    "make one with 'spectoll run -o FILE'");
	if (nested_too_deeply(text, bytes))
		return fail(E2BIG, "nested deeper than the limit of %d levels", RESULT_MAX_DEPTH);
	*top = json_loadb(text, bytes, flags, &error);
	/* Another tool's key may hold an integer of more than 63 bits. */
	if (!*top && json_error_code(&error) == json_error_numeric_overflow)
		*top = json_loadb(text, bytes, flags | JSON_DECODE_INT_AS_REAL, &error);
	if (*top)
		return 0;
	/* A cut inside a word, a number or a character is reported as bad syntax at the end. */
	if (json_error_code(&error) == json_error_premature_end_of_input ||
	    ((size_t)error.position + 3 >= bytes && !ends_whole(text, bytes)))
		return fail(EINVAL, "the file is truncated at line %d; copy or measure it again",
			    error.line);
	return fail(EINVAL, "invalid JSON at line %d, column %d: %s", error.line, error.column,
		    error.text);
}

int result_decode(const char *data, size_t bytes, json_t **top)
{
	/* Windows PowerShell redirects into UTF-16. */
	char *text = text_decode(data, &bytes, text_marked_encoding(data, bytes));
	int err;

	*top = NULL;
	err = text ? decode_utf8(text, bytes, top) : -ENOMEM;
	free(text);
	return err;
}
