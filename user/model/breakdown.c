// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <sys/param.h>

#include "model/breakdown.h"
#include "model/lines.h"

static double half(const struct result *result, const char *id, const char *arm, bool *any)
{
	const struct row *row = result_find_row(result, id, arm);

	if (!row || !row_has_value(row))
		return NAN;
	*any = true;
	return row->time.value;
}

/* They include the stamps and the dispatch, so they stand beside the total and not within it. */
static int add_halves(const struct result *result, struct account *account)
{
	bool any = false;
	struct halves halves = {
		.entry = half(result, "kernel.entry", account->arm, &any),
		.exit = half(result, "kernel.exit", account->arm, &any),
		.entry_traced = half(result, "kernel.entry.traced", account->arm, &any),
		.exit_traced = half(result, "kernel.exit.traced", account->arm, &any),
		.stamp = half(result, "kernel.stamp", account->arm, &any),
		.dispatch = half(result, "kernel.dispatch", account->arm, &any),
	};

	if (!any)
		return 0;
	account->halves = codec_new(&halves_shape);
	if (!account->halves)
		return -ENOMEM;
	*account->halves = halves;
	return 0;
}

static struct cost_part *part_named(struct account *account, const char *name)
{
	struct cost_part *added;

	list_for_each(part, account->by_mitigation) {
		if (same(part->mitigation, name))
			return part;
	}
	added = list_push(account->by_mitigation);
	if (added)
		added->mitigation = name;
	return added;
}

static int add_to_parts(struct account *account, const struct line *line, double times)
{
	struct cost_part *part;

	if (!line->active || same(line->mitigation, LINE_SYSCALLS) ||
	    line->reason.code == REASON_INCLUDED || line_never_runs(line))
		return 0;
	part = part_named(account, line->mitigation);
	if (!part)
		return -ENOMEM;
	part->ns = estimate_plus(
		part->ns,
		estimate_times(estimate_between(line->value, line->low, line->high), times));
	part->count_basis = MAX(part->count_basis, line->count_basis);
	part->lower_bound |= line->lower_bound;
	part->disturbed |= line->disturbed.on;
	if (!part->reason.code)
		part->reason = line->reason;
	return 0;
}

/* The mitigations within a hand-over's system calls. A toggle's A/B holds those already. */
static int add_within_syscalls(const struct price_book *book, struct account *account)
{
	struct account call = { .arm = "default" };
	double calls = book->total->syscalls_per_op;
	int err = calls > 0 ? lines_add(book, EVENT_SYSCALL, &call) : 0;

	list_for_each(line, call.lines)
		err = err ?: add_to_parts(account, line, calls);
	account->lower_bound |= !(calls > 0) || call.unknown.count;
	codec_free(&account_shape, &call);
	return err;
}

static int fill_account(const struct price_book *book, enum event event, struct account *account)
{
	const struct row *total = book->total;
	int err;

	*account = (struct account){
		.event = events[event].name,
		.arm = keep(total->arm),
		.id = events[event].total,
		.total = total->time,
		.rest = total->time,
		.disturbed = total->status == ROW_DISTURBED,
		.emulated = result_is_emulated(book->result),
	};
	err = lines_add(book, event, account);
	list_for_each(line, account->lines)
		err = err ?: add_to_parts(account, line, 1);
	if (!err && event == EVENT_PROCESS_SWITCH)
		err = add_within_syscalls(book, account);
	account->lower_bound |= account->unknown.count > 0;
	list_for_each(part, account->by_mitigation) {
		account->lower_bound |= part->lower_bound || isnan(part->ns.value);
		if (!isnan(part->ns.value))
			account->cost = estimate_plus(account->cost, part->ns);
	}
	return err;
}

static int add_account(struct result *result, enum event event, const struct row *total)
{
	/* An arm's difference already holds what the arm does to every other line. */
	const struct price_book book = { result, &result->machine,
					 arm_is_toggle(total->arm) ? "default" : total->arm,
					 total };
	struct account *account = list_push(result->breakdown);
	int err = account ? fill_account(&book, event, account) : -ENOMEM;

	return err ?: event == EVENT_SYSCALL ? add_halves(result, account) : 0;
}

int breakdown_suppose(const struct result *result, const struct machine_facts *machine,
		      enum event event, struct account *account)
{
	const struct price_book book = { result, machine, "default",
					 result_find_row(result, events[event].total, "default") };

	return fill_account(&book, event, account);
}

/* Any other arm may change which mitigations run, which the record would not show. */
static bool state_is_recorded(const char *arm)
{
	return !strcmp(arm, "default") || !strcmp(arm, "nosmt") || arm_is_toggle(arm);
}

int breakdown_build(struct result *result)
{
	int err = 0;

	list_for_each(account, result->breakdown)
		codec_free(&account_shape, account);
	result->breakdown.count = 0;
	for (enum event event = 0; event < EVENT_COUNT; event++) {
		for (size_t i = 0; !err && i < result->row_count; i++) {
			const struct row *row = &result->rows[i];

			if (same(row->id, events[event].total) && row_has_value(row) &&
			    state_is_recorded(row->arm))
				err = add_account(result, event, row);
		}
	}
	return err;
}

const struct account *breakdown_find(const struct result *result, enum event event)
{
	list_for_each(account, result->breakdown) {
		if (same(account->event, events[event].name) && same(account->arm, "default"))
			return account;
	}
	return NULL;
}

bool breakdown_reads(const struct machine_facts *machine, const char *id)
{
	const struct mitigation *mitigation;

	for (enum event event = 0; event < EVENT_COUNT; event++) {
		if (!strcmp(id, events[event].total))
			return true;
	}
	for (size_t i = 0; (mitigation = mitigation_at(i)); i++) {
		if (mitigation_state(mitigation, machine) != MITIGATION_ON)
			continue;
		for (const struct source *source = mitigation->sources;
		     source < mitigation->sources + MAX_SOURCES; source++) {
			if (!source_applies(source, machine))
				continue;
			if (same(id, source->id) || same(id, source->less))
				return true;
			if (!source->in_trees)
				continue;
			if (same(id, keepf("%s.light", source->id)) ||
			    same(id, keepf("%s.heavy", source->id)))
				return true;
			/* The trees run anywhere, so no later source is needed. */
			break;
		}
	}
	return false;
}
