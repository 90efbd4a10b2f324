// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which part of an event moved: a mitigation's line, the rest, or a half of the round trip. Parts
 * are in ns, and are held against the event's total: only a move that could explain one in the
 * total counts. They explain a verdict and never change the exit code.
 */
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "machine/record.h"
#include "model/comparison_parts.h"

#define TOTAL "" /* the part that stands for the whole event */
#define OFF "off"
#define UNPRICED "unpriced"
#define UNKNOWN "unknown"

/* One event under one arm, in one run. */
struct event {
	struct comparison *comparison;
	enum side side;
	const char *name, *arm;
	struct sample total;
};

static double figure_at(const json_t *object, const char *key)
{
	return json_figure_value(json_object_get(object, key));
}

/* The benchmark that gave an event's total, for a file that does not say. */
static const char *usual_id(const char *event)
{
	return !strcmp(event, "syscall")	? "syscall.getppid" :
	       !strcmp(event, "process_switch") ? "switch.process" :
	       !strcmp(event, "page_fault")	? "fault.minor" :
						  event;
}

/* `state` is how the part was priced, since only like can be set against like. */
static int add_part(const struct event *event, const char *part, const char *state,
		    struct sample sample)
{
	struct subject *subject =
		subjects_get(&event->comparison->parts, event->name, event->arm, part);
	int err;

	if (!subject)
		return -ENOMEM;
	err = traits_add_text(subject->traits, event->side, "state", state);
	sample.boot = event->total.boot;
	sample.scale = event->total.scale;
	return err || isnan(sample.value) ? err : series_add(&subject->time, event->side, sample);
}

/* Adds the line's uncertainty to the rest's, which is the total less the lines. */
static int add_line(const struct event *event, const json_t *line, struct sample *rest)
{
	struct sample sample = { .value = figure_at(line, "value") };
	const char *name = record_text(line, "mitigation");
	char state[ID_BYTES];

	if (!name || !*name)
		return 0;
	if (json_is_false(json_object_get(line, "active")))
		return add_part(event, name, OFF, (struct sample){ .value = 0 });
	if (isnan(sample.value))
		return add_part(event, name, UNPRICED, sample);
	sample.error = sample_error(
		(struct estimate){ sample.value, figure_at(line, "low"), figure_at(line, "high") });
	sample.disturbed = json_is_true(json_object_get(line, "disturbed"));
	rest->error = hypot(rest->error, sample.error);
	rest->disturbed |= sample.disturbed;
	snprintf(state, sizeof(state), "%.40s %.40s", record_text(line, "basis") ?: "",
		 record_text(line, "method") ?: "");
	return add_part(event, name, state, sample);
}

static int add_halves(const struct event *event, const struct result *result)
{
	static const char *const ids[] = { "kernel.entry", "kernel.exit", "kernel.entry.traced",
					   "kernel.exit.traced" };
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(ids); i++) {
		const struct row *row = result_find_row(result, ids[i], event->arm);

		if (row && row_has_value(row))
			err = add_part(event, ids[i] + strlen("kernel."), NULL,
				       (struct sample){
					       .value = row->time.value,
					       .error = sample_error(row->time),
					       .disturbed = row->status == ROW_DISTURBED,
				       });
	}
	return err;
}

static int add_event(struct event *event, const json_t *entry, const struct result *result)
{
	const char *id = record_text(entry, "id") ?: usual_id(event->name);
	const struct row *row = result_find_row(result, id, event->arm);
	struct subject *total;
	struct sample rest;
	const json_t *line;
	size_t i;
	int err;

	if (!comparison_selects(event->comparison, id))
		return 0;
	event->total.value = figure_at(entry, "total");
	event->total.scale = fabs(event->total.value);
	event->total.error = row ? sample_error(row->time) : 0;
	event->total.disturbed = row && row->status == ROW_DISTURBED;
	if (isnan(event->total.value))
		return 0;
	total = subjects_get(&event->comparison->parts, event->name, event->arm, TOTAL);
	if (!total)
		return -ENOMEM;
	err = traits_add_text(total->traits, event->side, "id", id) ?:
		      series_add(&total->time, event->side, event->total);
	rest = event->total;
	rest.value = figure_at(entry, "rest");
	json_array_foreach(json_object_get(entry, "lines"), i, line)
		err = err ?: add_line(event, line, &rest);
	json_array_foreach(json_object_get(entry, "unknown"), i, line) {
		if (!err && *(json_string_value(line) ?: ""))
			err = add_part(event, json_string_value(line), UNKNOWN,
				       (struct sample){ .value = NAN });
	}
	err = err ?: add_part(event, "rest", NULL, rest);
	return err || strcmp(event->name, "syscall") != 0 ? err : add_halves(event, result);
}

int comparison_breakdown_add(struct comparison *comparison, enum side side, size_t boot,
			     const struct result *result)
{
	const json_t *entry;
	int err = 0;
	size_t i;

	json_array_foreach(json_object_get(result->kept.source, "breakdown"), i, entry) {
		struct event event = { comparison,
				       side,
				       record_text(entry, "event"),
				       record_text(entry, "arm") ?: "default",
				       { .boot = boot } };

		if (!err && event.name && !strchr(event.name, '\n') && !strchr(event.arm, '\n'))
			err = add_event(&event, entry, result);
	}
	return err;
}

static bool is_line(const struct subject *part)
{
	return *traits_text(part->traits, "state", BEFORE) ||
	       *traits_text(part->traits, "state", AFTER);
}

static bool state_is(const struct subject *part, enum side side, const char *state)
{
	return !traits_mixed(part->traits, "state", side) &&
	       !strcmp(traits_text(part->traits, "state", side), state);
}

/* A line that is priced by other means, or on one side alone, moves without any cost changing. */
static bool is_priced_unlike(const struct subject *part)
{
	return traits_mixed(part->traits, "state", BEFORE) ||
	       traits_mixed(part->traits, "state", AFTER) ||
	       (traits_differ(part->traits, "state", 0) && !state_is(part, BEFORE, OFF) &&
		!state_is(part, AFTER, OFF));
}

/* A side without a line for some mitigation does not run it. */
static int settle_line(struct subject *line, struct subject *total)
{
	int err = 0;

	for (enum side side = BEFORE; !err && side < SIDES; side++) {
		if (!state_is(line, side, ""))
			continue;
		err = traits_add_text(line->traits, side, "state", OFF);
		for (size_t i = 0; !err && i < total->time.count[side]; i++) {
			const struct sample *sample = &total->time.samples[side][i];

			err = series_add(
				&line->time, side,
				(struct sample){ .boot = sample->boot, .scale = sample->scale });
		}
	}
	if (!err && is_priced_unlike(line))
		err = traits_add_text(total->traits, BEFORE, "unlike", line->part);
	return err;
}

static bool is_listed(const struct subject *part, const struct subject *total)
{
	if (part == total || !total->time.count[BEFORE] || !total->time.count[AFTER])
		return false;
	if (!is_line(part))
		return part->time.count[BEFORE] && part->time.count[AFTER];
	if (state_is(part, BEFORE, UNKNOWN) || state_is(part, AFTER, UNKNOWN))
		return false;
	return traits_vary(part->traits, "state") ||
	       !(state_is(part, BEFORE, OFF) || state_is(part, BEFORE, UNPRICED));
}

static const char *find_obstacle(const struct comparison *comparison, const struct subject *part,
				 const struct subject *total)
{
	const struct subject *row = subjects_find(
		&comparison->rows, traits_text(total->traits, "id", BEFORE), part->arm, "");

	if (is_priced_unlike(part))
		return "not priced the same way in every run";
	if (!part->time.count[BEFORE] || !part->time.count[AFTER])
		return state_is(part, BEFORE, OFF) ?
			       "turned on; not priced, so it shows in the rest" :
			       "turned off; not priced, so it shows in the rest";
	if (!strcmp(part->part, "rest") && *traits_text(total->traits, "unlike", BEFORE))
		return "a line is not priced the same way in every run";
	if (comparison_is_void(comparison))
		return "emulated";
	if (!series_quiet_count(&part->time, BEFORE) || !series_quiet_count(&part->time, AFTER))
		return "disturbed";
	return row ? comparison_row_obstacle(row) : NULL;
}

static int report_part(struct comparison *comparison, struct subject *part,
		       const struct subject *total, const struct criteria *criteria,
		       json_t *entries)
{
	struct judgement judgement = series_judge(&part->time, criteria);
	const char *obstacle = find_obstacle(comparison, part, total);

	if (obstacle)
		judgement.verdict = VERDICT_INCONCLUSIVE;
	if (json_array_append_new(
		    entries,
		    json_pack("{s:o, s:o, s:o, s:s, s:o, s:o, s:o, s:o, s:o, s:s*}", "event",
			      json_text(part->id), "arm", json_text(part->arm), "part",
			      json_text(part->part), "verdict", verdict_name(judgement.verdict),
			      "before", json_figure(judgement.value[BEFORE]), "after",
			      json_figure(judgement.value[AFTER]), "difference",
			      json_figure(judgement.difference.value), "difference_low",
			      json_figure(judgement.difference.low), "difference_high",
			      json_figure(judgement.difference.high), "reason", obstacle)))
		return fail_no_memory();
	if (strcmp(part->part, "rest") != 0 ||
	    (judgement.verdict != VERDICT_SLOWER && judgement.verdict != VERDICT_FASTER))
		return 0;
	return comparison_note(
		comparison, "The rest moved. Most lines time spectoll's replica of a sequence, so "
			    "a patch to the kernel's own copy shows in the rest, not in its line.");
}

static struct subject *total_of(const struct subjects *parts, const struct subject *part)
{
	return subjects_find(parts, part->id, part->arm, TOTAL);
}

int comparison_breakdown_report(struct comparison *comparison, json_t *report)
{
	struct criteria criteria = comparison_criteria(comparison, 0);
	struct subjects *parts = &comparison->parts;
	json_t *entries = json_array();
	int err = 0;

	if (json_object_set_new(report, "breakdown", entries))
		return fail_no_memory();
	criteria.is_part = true;
	for (size_t i = 0; !err && i < parts->count; i++) {
		struct subject *part = &parts->items[i];

		if (is_line(part))
			err = settle_line(part, total_of(parts, part));
		criteria.table_size += is_listed(part, total_of(parts, part));
	}
	for (size_t i = 0; !err && i < parts->count; i++) {
		struct subject *part = &parts->items[i];

		if (is_listed(part, total_of(parts, part)))
			err = report_part(comparison, part, total_of(parts, part), &criteria,
					  entries);
	}
	return err;
}
