// SPDX-License-Identifier: GPL-2.0-only
#include <assert.h>
#include <string.h>

#include "base/array.h"
#include "output/figure.h"
#include "output/format.h"
#include "output/text.h"

static int add_text(const struct result *result, const char *path, size_t index, FILE *body)
{
	fprintf(body, "%s==> %s <==\n", index ? "\n" : "", printable(path).text);
	return text_print(result, body);
}

static int add_json(const struct result *result, const char *path, size_t index, FILE *body)
{
	(void)path;
	fputs(index ? "," : "", body);
	return result_print_json(result, body);
}

static int finish_json(const char *body, size_t count, FILE *out)
{
	(void)count;
	fprintf(out, "[%s]\n", body);
	return 0;
}

static const struct format text = { .name = "text", .print = text_print, .add = add_text };
static const struct format json = { "json", result_print_json, add_json, finish_json };
static const struct format *formats[16] = { &text, &json };
static size_t format_count = 2;

void format_register(const struct format *format)
{
	assert(format_count < ARRAY_SIZE(formats));
	formats[format_count++] = format;
}

const struct format *format_find(const char *name)
{
	for (size_t i = 0; i < format_count; i++) {
		if (!strcmp(formats[i]->name, name))
			return formats[i];
	}
	failure_set("unknown format '%.40s'; the formats are %s", name, formats[0]->name);
	for (size_t i = 1; i < format_count; i++)
		failure_set("%s, %s", failure(), formats[i]->name);
	return NULL;
}
