// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "machine/paste/line.h"
#include "machine/paste/paste.h"
#include "machine/paste/text.h"
#include "mitigation/state.h"
#include "mitigation/wording.h"
#include "result/machine.h"

#define VALUE_BYTES 8192
#define MAX_FILES 256
/* How many lines a wrapped value may take once it has lost its indentation. */
#define MAX_LOOSE_LINES 8

struct reader {
	char **lines;
	size_t count, at;
	text_map states, mentions, details;
	bool in_tree;
};

static size_t indent_of(const char *line)
{
	return paste_skip_marks(line) - line;
}

static bool is_unclaimed(const struct reader *reader, size_t index)
{
	return index < reader->count && *paste_skip_marks(reader->lines[index]) &&
	       paste_line_read(reader->lines[index], reader->in_tree).kind == LINE_OTHER;
}

static void trim_end(char *value)
{
	size_t length = strlen(value);

	while (length && strchr(" `\"'|*", value[length - 1]))
		value[--length] = '\0';
}

/* lscpu wraps inside words, and a paste loses a space at the wrap. These must stay words. */
static bool splits_words(const char *before, const char *rest)
{
	static const char flags[] = "pti fred hypervisor ibpb stibp md_clear";
	const char *last = strrchr(before, ' ');
	char first[16];

	snprintf(first, sizeof(first), "%.*s", (int)strcspn(rest, " "), rest);
	return has_word(flags, first) || (last && has_word(flags, last + 1)) ||
	       (*before && strchr(",;", before[strlen(before) - 1]));
}

static void append(char value[VALUE_BYTES], const char *more, bool space)
{
	size_t used = strlen(value);

	space = space && used && value[used - 1] != ' ' && *more != ' ';
	snprintf(value + used, VALUE_BYTES - used, "%s%s", space ? " " : "", more);
}

/* lscpu indents a wrapped value's further lines to the column where it began. */
static void join_indented(struct reader *reader, size_t column, char value[VALUE_BYTES])
{
	while (reader->at + 1 < reader->count &&
	       indent_of(reader->lines[reader->at + 1]) >= column &&
	       is_unclaimed(reader, reader->at + 1)) {
		const char *more = reader->lines[++reader->at] + column;

		more += strspn(more, " ") > 1 ? strspn(more, " ") - 1 : 0;
		append(value, more, splits_words(value, more));
	}
}

/* Without the indentation, only their meaning tells further lines from prose. */
static void join_understood(struct reader *reader, const char *file, char value[VALUE_BYTES])
{
	size_t first = reader->at;
	char longer[VALUE_BYTES];

	strcpy(longer, value);
	for (size_t i = first + 1; i <= first + MAX_LOOSE_LINES && is_unclaimed(reader, i); i++) {
		append(longer, paste_skip_marks(reader->lines[i]), true);
		if (wording_is_known(file, longer) && !words_same(longer, value)) {
			strcpy(value, longer);
			reader->at = i;
		}
	}
}

static void take_value(struct reader *reader, const struct paste_line *line,
		       char value[VALUE_BYTES])
{
	const char *text = reader->lines[reader->at];

	snprintf(value, VALUE_BYTES, "%s", line->value);
	if (line->value > paste_skip_marks(text))
		join_indented(reader, line->value - text, value);
	if (line->kind != LINE_DETAIL)
		join_understood(reader, line->name, value);
	trim_end(value);
}

/* One machine may be pasted twice, and once cut short; two machines must not be blended. */
static int add_state(text_map *states, const char *file, const char *value)
{
	const char *earlier = texts_get(states, file);

	if (!texts_have(states, file) && states->count >= MAX_FILES)
		return fail(EFBIG, "it names more than the limit of %d vulnerabilities", MAX_FILES);
	if (earlier && (!value || words_same(earlier, value)))
		return 0;
	if (earlier && wording_is_known(file, value) && wording_is_known(file, earlier))
		return fail(
			EINVAL,
			"it gives two states for %s, '%.80s' and '%.80s'; keep one boot's lines",
			file, earlier, value);
	if (!earlier || wording_is_known(file, value))
		return texts_set(states, file, value);
	return 0;
}

static int read_line(struct reader *reader)
{
	const char *text = reader->lines[reader->at];
	struct paste_line line = paste_line_read(text, reader->in_tree);
	char value[VALUE_BYTES];

	if (line.kind == LINE_FILE_NAME && reader->at + 1 < reader->count &&
	    paste_is_state(paste_skip_marks(reader->lines[reader->at + 1])) &&
	    is_unclaimed(reader, reader->at + 1)) {
		line.value = paste_skip_marks(reader->lines[++reader->at]);
		line.kind = LINE_STATE;
	}
	if (*paste_skip_marks(text))
		reader->in_tree =
			line.kind == LINE_TREE || (reader->in_tree && line.kind == LINE_STATE);
	switch (line.kind) {
	case LINE_DENIED:
		return add_state(&reader->states, line.name, NULL);
	case LINE_STATE:
	case LINE_MENTION:
		take_value(reader, &line, value);
		if (line.kind == LINE_STATE)
			return add_state(&reader->states, line.name, value);
		/* Mentions that contradict each other leave the state unknown. */
		if (add_state(&reader->mentions, line.name, value))
			return texts_have(&reader->mentions, line.name) ?
				       texts_set(&reader->mentions, line.name, NULL) :
				       0;
		return 0;
	case LINE_DETAIL:
		take_value(reader, &line, value);
		return texts_have(&reader->details, line.name) ?
			       0 :
			       texts_set(&reader->details, line.name, value);
	default:
		return 0;
	}
}

static int split_lines(struct reader *reader, char *text)
{
	while (text) {
		char **line = array_push(reader->lines, reader->count);

		if (!line)
			return -ENOMEM;
		*line = strsep(&text, "\n");
	}
	return 0;
}

static void take_details(const text_map *details, struct machine_facts *machine)
{
	machine->cpu = texts_get(details, "cpu");
	machine->vendor = texts_get(details, "vendor");
	machine->flags = texts_get(details, "flags");
	machine->bugs = texts_get(details, "bugs");
	machine->microcode = texts_get(details, "microcode");
	machine->architecture = texts_get(details, "architecture");
	machine->hypervisor = texts_get(details, "hypervisor");
}

static int read_lines(char *text, struct machine_facts *machine)
{
	struct reader reader = { 0 };
	int err = split_lines(&reader, text);

	for (; !err && reader.at < reader.count; reader.at++)
		err = read_line(&reader);
	machine->paste_form = "sysfs";
	machine->vulnerabilities = reader.states.count ? reader.states : reader.mentions;
	take_details(&reader.details, machine);
	free(reader.states.count ? reader.mentions.items : reader.states.items);
	free(reader.details.items);
	free(reader.lines);
	return err;
}

static int read_text(char **text, struct machine_facts *machine)
{
	int err = machine_facts_parse(*text, machine);
	const char *damage = err == -EBADMSG ? keep(failure()) : NULL;

	if (err != -ENOMSG && !damage)
		return err;
	err = paste_flatten_json(text) ?: read_lines(*text, machine);
	if (err || machine->vulnerabilities.count)
		return err;
	return fail(EINVAL, "%s",
		    damage ?:
			     "it has no vulnerability lines; paste the output of lscpu, or of "
			     "'grep . /sys/devices/system/cpu/vulnerabilities/*'");
}

int paste_read(const char *data, size_t bytes, struct machine_facts *machine)
{
	char *text = paste_decode(data, bytes);
	int err;

	codec_init(&machine_facts_shape, machine);
	err = text ? read_text(&text, machine) : -ENOMEM;
	err = err ?: state_derive(machine);
	free(text);
	if (err)
		codec_free(&machine_facts_shape, machine);
	return err;
}
