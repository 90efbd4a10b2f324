// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "app/pattern.h"
#include "base/keep.h"

#define FLAGS (REG_EXTENDED | REG_NEWLINE)
#define WINDOW_BYTES 4096

/* Perl's escapes, which POSIX would silently take for plain letters. */
static const char *class_of(char escape)
{
	switch (escape) {
	case 'd':
		return "0-9";
	case 's':
		return "[:space:]";
	case 'w':
		return "[:alnum:]_";
	case 't':
		return "\t";
	case 'n':
		return "\n";
	default:
		return NULL;
	}
}

/* Copies "[...]", and returns its last byte. */
static const char *translate_bracket(const char *in, FILE *out)
{
	const char *first = in + 1 + (in[1] == '^'), *end;

	for (; in[1] && (*in != ']' || in <= first); in++) {
		if (*in == '\\' && class_of(in[1])) {
			fputs(class_of(*++in), out);
		} else if (in >= first && !strncmp(in, "[:", 2) && (end = strstr(in, ":]")) &&
			   end[2]) {
			fwrite(in, 1, end + 2 - in, out);
			in = end + 1;
		} else {
			fputc(*in, out);
		}
	}
	fputc(*in, out);
	return in;
}

static int translate(const char *pattern, FILE *out, bool *refers_back)
{
	int depth = 0;

	for (const char *in = pattern; *in; in++) {
		if (*in == '[') {
			in = translate_bracket(in, out);
		} else if (*in == '\\' && in[1]) {
			*refers_back |= in[1] >= '1' && in[1] <= '9';
			if (class_of(*++in))
				fprintf(out, "[%s]", class_of(*in));
			else if (*in == 'D')
				fputs("[^0-9]", out);
			else
				fprintf(out, "\\%c", *in);
		} else if (in[1] == '?' && strchr("*+(", *in)) {
			return fail(EINVAL,
				    "'%.2s' in '%s' is Perl's; write a POSIX extended regular "
				    "expression",
				    in, pattern);
		} else if (*in == ')' && !depth) {
			/* It is a plain character here, and must stay one inside the sieve. */
			fputs("\\)", out);
		} else {
			depth += (*in == '(') - (*in == ')');
			fputc(*in, out);
		}
	}
	return 0;
}

int pattern_compile(struct pattern *pattern, const char *expression)
{
	bool refers_back = false;
	char *posix = NULL, why[128];
	size_t bytes;
	FILE *out = open_memstream(&posix, &bytes);
	int code, err;

	if (!out)
		return fail_no_memory();
	err = translate(expression, out, &refers_back);
	if (fclose(out))
		err = fail_no_memory();
	code = err ? 0 : regcomp(&pattern->regex, posix, FLAGS);
	if (code) {
		regerror(code, &pattern->regex, why, sizeof(why));
		err = fail(EINVAL, "'%s' is not a regular expression: %s", expression, why);
	}
	pattern->has_regex = !err;
	/* The sieve would renumber the groups. */
	pattern->has_sieve =
		!err && !refers_back &&
		!regcomp(&pattern->sieve, keepf("(.|\n)*(%s)", posix), FLAGS | REG_NOSUB);
	free(posix);
	return err;
}

void pattern_free(struct pattern *pattern)
{
	if (pattern->has_regex)
		regfree(&pattern->regex);
	if (pattern->has_sieve)
		regfree(&pattern->sieve);
	pattern->has_regex = pattern->has_sieve = false;
}

/*
 * regexec() starts afresh at every byte, which takes quadratic time on a line of dots. The sieve
 * answers in one pass. It cannot say where the last match starts, but lowers *stop to its end.
 */
static bool matches_from(const struct pattern *pattern, const char *text, regoff_t end,
			 regoff_t from, regoff_t *stop)
{
	regoff_t bytes = from > *stop ? -1 :
					re_match_2((regex_t *)&pattern->sieve, "", 0, text, end,
						   from, NULL, *stop);

	if (bytes >= 0)
		*stop = from + bytes;
	return bytes != -1;
}

bool pattern_find_last(const struct pattern *pattern, const char *text, regoff_t end,
		       regoff_t *from, regoff_t *last)
{
	regoff_t yes = end, no = end, stop = end;

	*from = 0;
	*last = end;
	if (!pattern->has_sieve || !end)
		return end;
	/* Back from the end in growing steps, then by halves. */
	for (regoff_t step = 64; yes == no; step *= 2) {
		if (!no)
			return false;
		yes = MAX(no - step, 0);
		if (!matches_from(pattern, text, end, yes, &stop))
			no = yes;
	}
	while (no - yes > 1) {
		regoff_t middle = yes + (no - yes) / 2;

		*(matches_from(pattern, text, end, middle, &stop) ? &yes : &no) = middle;
	}
	for (*from = *last = yes; *from && text[*from - 1] != '\n' && yes - *from < WINDOW_BYTES;)
		--*from;
	return true;
}
