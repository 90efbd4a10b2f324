// SPDX-License-Identifier: GPL-2.0-only
/* Hands each run to the comparison's parts, and puts their report together. */
#include <fnmatch.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/nearest.h"
#include "model/comparison_parts.h"

#define MAX_WARNINGS 8

struct comparison *comparison_new(const struct comparison_options *options)
{
	struct comparison *comparison = calloc(1, sizeof(*comparison));
	bool whole = comparison;

	if (whole) {
		comparison->options = *options;
		whole = (comparison->state = json_object()) &&
			(comparison->boots = json_object()) &&
			(comparison->labels = json_object()) && (comparison->notes = json_object());
	}
	for (enum side side = BEFORE; whole && side < SIDES; side++)
		whole = (comparison->side_boots[side] = json_object()) &&
			(comparison->side_runs[side] = json_object()) &&
			(comparison->sysfs_files[side] = json_object());
	if (whole)
		return comparison;
	comparison_free(comparison);
	failure_set("out of memory");
	return NULL;
}

void comparison_free(struct comparison *comparison)
{
	if (!comparison)
		return;
	subjects_free(&comparison->rows);
	subjects_free(&comparison->parts);
	for (enum side side = BEFORE; side < SIDES; side++) {
		json_decref(comparison->side_boots[side]);
		json_decref(comparison->side_runs[side]);
		json_decref(comparison->sysfs_files[side]);
	}
	json_decref(comparison->state);
	json_decref(comparison->boots);
	json_decref(comparison->labels);
	json_decref(comparison->notes);
	free(comparison);
}

const char *side_name(enum side side)
{
	return side == BEFORE ? "BEFORE" : "AFTER";
}

bool comparison_is_void(const struct comparison *comparison)
{
	return comparison->emulated && !comparison->options.allow_emulated;
}

struct criteria comparison_criteria(const struct comparison *comparison, size_t table_size)
{
	return (struct criteria){ .threshold = comparison->options.threshold,
				  .boot_allowance = comparison->options.boot_allowance,
				  .table_size = table_size };
}

int comparison_note(struct comparison *comparison, const char *format, ...)
{
	char note[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(note, sizeof(note), format, args);
	va_end(args);
	if (!json_object_get(comparison->notes, note) &&
	    json_object_set_new_nocheck(comparison->notes, note, json_text(note)))
		return fail_no_memory();
	return 0;
}

bool comparison_selects(const struct comparison *comparison, const char *id)
{
	for (size_t i = 0; i < comparison->options.pattern_count; i++) {
		if (!fnmatch(comparison->options.patterns[i], id, 0))
			return true;
	}
	return !comparison->options.pattern_count;
}

/* A copy of a file, or a link to it, is no second sample, and would narrow the interval. */
static bool is_repeat(json_t *runs, const char *boot_id, const struct result *result)
{
	const json_t *run = json_object_get(result->more, "run");
	const char *started = json_string_value(json_object_get(run, "started"));
	double sum = 0;
	char key[512];

	if (!started)
		return false;
	for (size_t i = 0; i < result->row_count; i++)
		sum += row_has_value(&result->rows[i]) ? result->rows[i].time.value : 0;
	snprintf(key, sizeof(key), "%.99s %.99s %a %a", boot_id, started,
		 json_figure_value(json_object_get(run, "seed")), sum);
	if (json_object_get(runs, key))
		return true;
	json_object_set_new_nocheck(runs, key, json_true());
	return false;
}

/* A run's own doubts, such as a failed check or a changed clock source, bear on every verdict. */
static int repeat_warnings(struct comparison *comparison, enum side side,
			   const struct result *result)
{
	const json_t *line;
	int err = 0;
	size_t i;

	json_array_foreach(json_object_get(result->more, "warnings"), i, line) {
		if (!err && json_is_string(line) &&
		    json_object_size(comparison->notes) < MAX_WARNINGS)
			err = comparison_note(comparison, "A run in %s warned: %s", side_name(side),
					      json_string_value(line));
	}
	return err;
}

int comparison_add(struct comparison *comparison, enum side side, const struct result *result)
{
	const char *boot_id = result->machine.boot_id ?: "";
	json_t *boots = comparison->boots;
	size_t boot;
	int err;

	if (is_repeat(comparison->side_runs[side], boot_id, result))
		return comparison_note(comparison, "%s holds copies of a run; it counts once.",
				       side_name(side));
	if (*boot_id && !json_object_get(boots, boot_id) &&
	    json_object_set_new(boots, boot_id, json_integer(json_object_size(boots) + 1)))
		return fail_no_memory();
	if (json_object_set_new(comparison->side_boots[side], boot_id, json_true()))
		return fail_no_memory();
	boot = *boot_id ? json_integer_value(json_object_get(boots, boot_id)) : UNKNOWN_BOOT;
	comparison->run_count[side]++;
	comparison->emulated |= result_is_emulated(result);
	err = traits_add_text(comparison->labels, side, "label", result->label);
	err = err ?: repeat_warnings(comparison, side, result);
	err = err ?: comparison_state_add(comparison, side, result);
	err = err ?: comparison_rows_add(comparison, side, boot, result);
	return err ?: comparison_breakdown_add(comparison, side, boot, result);
}

static int check_pattern(const struct subjects *rows, const char *pattern)
{
	struct nearest nearest = { .typed = pattern };
	size_t length = strlen(pattern);
	bool is_family = false;

	for (size_t i = 0; i < rows->count; i++) {
		const char *id = rows->items[i].id;

		if (!fnmatch(pattern, id, 0))
			return 0;
		is_family |= !strncmp(id, pattern, length) && id[length] == '.';
		nearest_offer(&nearest, id);
	}
	if (!nearest.best)
		return fail(ENOENT, "--only '%s' matches no row, as the files have none", pattern);
	return fail(ENOENT, "--only '%s' matches no row; did you mean '%s%s'?", pattern,
		    is_family ? pattern : nearest.best, is_family ? ".*" : "");
}

static json_t *describe_side(const struct comparison *comparison, enum side side)
{
	const char *label = traits_mixed(comparison->labels, "label", side) ?
				    "" :
				    traits_text(comparison->labels, "label", side);

	return json_pack("{s:o, s:s, s:I, s:I}", "path", json_text(comparison->options.paths[side]),
			 "label", label, "runs", (json_int_t)comparison->run_count[side], "boots",
			 (json_int_t)json_object_size(comparison->side_boots[side]));
}

static int report_notes(const struct comparison *comparison, json_t *report)
{
	json_t *notes = json_array(), *note;
	int err = json_object_set_new(report, "notes", notes);
	const char *key;

	json_object_foreach(comparison->notes, key, note)
		err = err ?: json_array_append(notes, note);
	return err ? fail_no_memory() : 0;
}

int comparison_report(struct comparison *comparison, json_t **report)
{
	const struct comparison_options *options = &comparison->options;
	int err = 0;

	*report = json_pack("{s:o, s:o, s:f, s:{s:f, s:f}, s:b}", "before",
			    describe_side(comparison, BEFORE), "after",
			    describe_side(comparison, AFTER), "threshold", options->threshold,
			    "allowances", "run", RUN_SPREAD, "boot", options->boot_allowance,
			    "emulated", comparison->emulated);
	if (!*report)
		return fail_no_memory();
	for (size_t i = 0; !err && i < options->pattern_count; i++)
		err = check_pattern(&comparison->rows, options->patterns[i]);
	err = err ?: comparison_state_report(comparison, *report);
	err = err ?: comparison_rows_report(comparison, *report);
	err = err ?: comparison_breakdown_report(comparison, *report);
	err = err ?: report_notes(comparison, *report);
	if (err) {
		json_decref(*report);
		*report = NULL;
	}
	return err;
}

struct comparison_outcome comparison_outcome(const json_t *report)
{
	const json_t *rows = json_object_get(report, "comparisons"), *row;
	struct comparison_outcome outcome = { .cleared = json_array_size(rows) };
	size_t i;

	json_array_foreach(rows, i, row) {
		const char *verdict = json_string_value(json_object_get(row, "verdict"));

		outcome.slower |= !strcmp(verdict, verdict_name(VERDICT_SLOWER));
		outcome.decided |= strcmp(verdict, verdict_name(VERDICT_INCONCLUSIVE)) != 0;
		outcome.cleared &= json_is_true(json_object_get(row, "cleared"));
	}
	return outcome;
}
