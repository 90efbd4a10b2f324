// SPDX-License-Identifier: GPL-2.0-only
/* Any program's figure, by an extended regular expression whose first group is the number. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "app/metric.h"
#include "app/number.h"
#include "base/array.h"

/* How many of the last lines with a match are held against the very last. */
#define LINES_COMPARED 16
#define QUOTE_BYTES 32

static int compile(struct metric *metric)
{
	if (!metric->argument)
		return fail(EINVAL,
			    "a regular expression is missing; write --metric '%s:rate ([0-9.]+)'",
			    metric->name);
	return pattern_compile(&metric->pattern, metric->argument);
}

static bool is_digit(char c)
{
	return isdigit((unsigned char)c);
}

/* "1m 2.5s" and "1 h 2 min", from the first number's end. A size such as "1m 250 MB/s" is none. */
static size_t time_joint_bytes(const char *at)
{
	const char *unit = at + (*at == ' '), *next = after_prefix(unit, "min");

	if (!next && *unit && strchr("dhm", *unit))
		next = unit + 1;
	if (!next || is_digit(*next))
		return next ? next - at : 0;
	if (*next != ' ' || !is_digit(*++next))
		return 0;
	unit = next + strspn(next, "0123456789.,");
	unit += *unit == ' ';
	return *unit == 's' || *unit == 'h' || (*unit == 'm' && unit[1] != 's') ? next - at : 0;
}

/* Whether the digit before `at` ends a name, as in "p99:12" and "run1_250". */
static bool ends_name(const char *text, const char *at)
{
	while (at > text && is_digit(at[-1]))
		at--;
	return at > text && isalpha((unsigned char)at[-1]);
}

/* After a digit: the next digit of the same number, or NULL if the number ends here. */
static const char *number_goes_on(const char *text, const char *at)
{
	static const char *const joints[] = { "", ".", ",", "e", "E", "e+", "E+", "e-", "E-" };
	size_t bytes = number_mark_bytes(at) ?: time_joint_bytes(at);

	if (*at == '_' && ends_name(text, at))
		return NULL;
	if (bytes && is_digit(at[bytes]))
		return at + bytes;
	if (*at == ':' && strspn(at + 1, "0123456789") == 2 && at[1] < '6' && !ends_name(text, at))
		return at + 1;
	for (size_t i = 0; i < ARRAY_SIZE(joints); i++) {
		const char *next = after_prefix(at, joints[i]);

		if (next && is_digit(*next))
			return next;
	}
	return NULL;
}

/* "([0-9.]+)" takes 1234 from "1234,5". A comma beside the group in the pattern means a list. */
static bool cuts_number(const char *pattern, const char *text, const char *start, const char *end)
{
	const char *before = start, *after = end;

	/* The group may have taken the joint, as in ".5" of "1.5", or "1m" of "1m2s". */
	while (before > text && !is_digit(before[-1]) && start - before < QUOTE_BYTES)
		before--;
	while (after > start && !is_digit(after[-1]))
		after--;
	if (after > start && number_goes_on(text, after) &&
	    !(*after == ',' && strstr(pattern, "),")))
		return true;
	return before > text && is_digit(before[-1]) && number_goes_on(text, before) &&
	       !(*before == ',' && strstr(pattern, ",("));
}

/* "450k" and "1 234" at the match's end, and "-5", ".5" and "1 234" at its start. */
static bool leaves_part_out(const char *text, const char *start, const char *end,
			    const regmatch_t *whole)
{
	size_t digits = strspn(start, "0123456789");

	if (end == text + whole->rm_eo) {
		if (*end && strchr("kKMG", *end) && !isalpha((unsigned char)end[1]))
			return true;
		if (start + digits == end && digits <= 3 && *end == ' ' &&
		    strspn(end + 1, "0123456789") == 3)
			return true;
	}
	if (start != text + whole->rm_so || start == text)
		return false;
	if (start[-1] == '-' || start[-1] == '.')
		return start - 1 == text || strchr(" \t\n=:([", start[-2]);
	if (start - text >= 3 && after_prefix(start - 3, "\u2212"))
		return true;
	return digits == 3 && start[-1] == ' ' && start - 1 > text && is_digit(start[-2]);
}

/* With a word to either side, since a number may hold spaces. */
static int refuse_part(const char *text, const char *start, const char *end)
{
	const char *first = start, *last = end;

	for (int spaces = 0; first > text && first[-1] != '\n' && start - first < QUOTE_BYTES;
	     first--) {
		if (first[-1] == ' ' && ++spaces > 1)
			break;
	}
	for (int spaces = 0; *last && *last != '\n' && last - end < QUOTE_BYTES; last++) {
		if (*last == ' ' && ++spaces > 1)
			break;
	}
	return fail(
		EINVAL,
		"the group took '%.*s', which is only a part of a number in '%.*s'; let it take "
		"the whole, as ([-0-9.,:]+) or (\\S+) may",
		(int)fmin(end - start, 40), start, (int)fmin(last - first, 100), first);
}

static int read_match(const struct metric *metric, const char *text, const regmatch_t match[2],
		      double *value)
{
	const regmatch_t *group = &match[metric->pattern.regex.re_nsub > 0];
	const char *start, *end;

	if (group->rm_so < 0)
		return fail(ENODATA,
			    "'%s' matched without its first group, which must hold the number",
			    metric->argument);
	start = text + group->rm_so;
	end = text + group->rm_eo;
	while (start < end && isspace((unsigned char)*start))
		start++;
	/* A class such as [0-9.] also takes the stop that ends a sentence. */
	while (end > start && strchr(" \t\n.,", end[-1]))
		end--;
	if (start < end && (cuts_number(metric->argument, text, start, end) ||
			    leaves_part_out(text, start, end, match)))
		return refuse_part(text, start, end);
	return number_parse_any(start, end - start, value);
}

/* Reads the matches that start in text[from..last]. Returns the last one's outcome, or 1 for none.
 */
static int read_matches(const struct metric *metric, const char *text, regoff_t from, regoff_t last,
			regoff_t end, struct reading *reading)
{
	int err = 1;

	while (from <= last && from < end) {
		regmatch_t match[2] = { { .rm_so = from, .rm_eo = end } };
		double value = NAN;

		if (regexec(&metric->pattern.regex, text, 2, match, REG_STARTEND))
			break;
		from = match[0].rm_eo + (match[0].rm_eo == match[0].rm_so);
		if (match[0].rm_eo == match[0].rm_so)
			continue;
		err = read_match(metric, text, match, &value);
		if (!err)
			reading_set(reading, value);
	}
	return err;
}

/* Only the last match has to be a number: progress lines often start with "nan". */
static int read_regex(const struct metric *metric, char *text, struct reading *reading)
{
	regoff_t end = strlen(text), from, last;
	double value = NAN;
	int lines = 0;

	for (;
	     lines < LINES_COMPARED && pattern_find_last(&metric->pattern, text, end, &from, &last);
	     end = from) {
		int err = read_matches(metric, text, from, last, end, reading);

		if (!lines && err < 0)
			return err;
		value = lines ? value : reading->value;
		lines += lines || !err;
	}
	reading->value = value;
	return lines ? 0 : fail(ENODATA, "nothing in the output matches '%s'", metric->argument);
}

const struct metric_kind metric_higher = {
	.name = "higher",
	.argument = "REGEX",
	.higher_is_better = true,
	.per = "run",
	.prepare = compile,
	.read = read_regex,
};

const struct metric_kind metric_lower = {
	.name = "lower",
	.argument = "REGEX",
	.per = "run",
	.prepare = compile,
	.read = read_regex,
};
