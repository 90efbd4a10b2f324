// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/number.h"
#include "base/array.h"
#include "base/error.h"

#define DIGITS "0123456789"
#define MAX_BYTES 64
/* Differences and ratios of such numbers stay finite. */
#define MAX_MAGNITUDE 1e100

/* What follows an integer such as 1,234,567; or NULL, if the text starts with no such thing. */
static const char *skip_grouped(const char *text, char separator)
{
	size_t first = strspn(text, DIGITS);

	if (first < 1 || first > 3 || text[0] == '0' || text[first] != separator)
		return NULL;
	for (text += first; *text == separator; text += 4) {
		if (strspn(text + 1, DIGITS) != 3)
			return NULL;
	}
	return text;
}

/* Which of the point and the comma groups thousands here: 0 for neither, -1 if nobody can tell. */
static int grouping_of(const char *digits)
{
	const char *rest = skip_grouped(digits, ',');

	if (rest && !*rest && strchr(digits, ',') == strrchr(digits, ','))
		return -1;
	if (rest)
		return ',';
	rest = skip_grouped(digits, '.');
	return rest && (*rest == ',' || strchr(digits, '.') != strrchr(digits, '.')) ? '.' : 0;
}

size_t number_mark_bytes(const char *text)
{
	/* Apostrophes, then no-break and thin spaces; then two of them as Windows-1252 has them. */
	static const char *const marks[] = { "_",      "'",	 "\u2019", "\u00a0", "\u2007",
					     "\u2009", "\u202f", "\x92",   "\xa0" };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		if (!strncmp(text, marks[i], strlen(marks[i])))
			return strlen(marks[i]);
	}
	return 0;
}

/* Takes out those that stand between a digit and a group of three. */
static void drop_marks(char *word)
{
	for (; *word; word++) {
		char *next = word + 1 + number_mark_bytes(word + 1);

		if (strchr(DIGITS, *word) && strspn(next, DIGITS) == 3)
			memmove(word + 1, next, strlen(next) + 1);
	}
}

int number_parse(const char *text, size_t bytes, double *value)
{
	char word[MAX_BYTES], plain[MAX_BYTES], *out = plain, *end;
	bool in_fraction = false;
	int grouping;

	if (bytes >= sizeof(word))
		return fail(EINVAL, "'%.20s...' is too long for a number", text);
	snprintf(word, sizeof(word), "%.*s", (int)bytes, text);
	drop_marks(word);
	grouping = grouping_of(word + (*word == '-' || *word == '+'));
	if (grouping < 0)
		return fail(EINVAL,
			    "the comma in '%s' may mark decimals or thousands; run the "
			    "command with LC_ALL=C, or take the comma out with tr",
			    word);
	for (const char *c = word; *c; c++) {
		if (*c == grouping && !in_fraction)
			continue;
		in_fraction |= *c == ',' || *c == '.';
		*out++ = *c == ',' ? '.' : *c;
	}
	*out = '\0';
	*value = strtod(plain, &end);
	if (end == plain || *end || plain[strspn(plain, DIGITS "+-.eE")])
		return fail(EINVAL, "'%s' is not a number", word);
	if (fabs(*value) > MAX_MAGNITUDE || (*value && fabs(*value) < 1 / MAX_MAGNITUDE))
		return fail(EINVAL, "'%s' is out of range", word);
	return 0;
}

int number_parse_any(const char *text, size_t bytes, double *value)
{
	const char *at = text, *end = text + bytes;
	double minutes = 0, seconds;
	char word[MAX_BYTES], *comma, *rest;
	int fields = 0;

	/* H:MM:SS, M:SS, HhMmSs or MmSs; only the seconds may have a fraction. */
	for (size_t digits; fields < 2 && (digits = strspn(at, DIGITS)) && at + digits + 1 < end;
	     fields++) {
		if (at[digits] != ':' && at[digits] != 'm' && (at[digits] != 'h' || fields))
			break;
		if (fields && at[-1] != (at[digits] == 'm' ? 'h' : at[digits]))
			break;
		minutes = 60 * minutes + strtod(at, NULL);
		at += digits + 1;
	}
	if (!fields || at[-1] == 'h' || bytes >= sizeof(word))
		return number_parse(text, bytes, value);
	snprintf(word, sizeof(word), "%.*s", (int)(end - at) - (at[-1] == 'm' && end[-1] == 's'),
		 at);
	comma = strchr(word, ',');
	if (comma)
		*comma = '.';
	seconds = strtod(word, &rest);
	if (rest == word || *rest || word[strspn(word, DIGITS ".")] || seconds >= 60)
		return fail(EINVAL, "'%.*s' is not a number, nor a time", (int)bytes, text);
	*value = 60 * minutes + seconds;
	return 0;
}

int number_parse_word(const char *text, double *value)
{
	static const char suffixes[] = "kMG";
	const char *suffix;
	size_t bytes;
	int err;

	text += strspn(text, " \t");
	bytes = strcspn(text, " \t\"/()");
	bytes -= bytes && text[bytes - 1] == ',';
	suffix = bytes > 1 ? strchr(suffixes, text[bytes - 1]) : NULL;
	err = number_parse(text, bytes - !!suffix, value);
	if (!err && suffix)
		*value *= pow(1000, suffix - suffixes + 1);
	return err;
}
