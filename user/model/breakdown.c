// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "model/breakdown.h"
#include "model/price.h"

/* An account, while its lines are added. */
struct ledger {
	struct account *account;
	enum event event;
	const struct machine_facts *machine;
	struct price_book book;
	int err;
	/* An arm has one difference, which goes to the first line that the arm turns on. */
	const struct mitigation *toggled[4];
};

static struct line line_of(const char *name, bool active, double count, const char *what)
{
	struct line line;

	codec_init(&line_shape, &line);
	line.mitigation = name;
	line.active = active;
	line.count = count;
	line.what = what;
	return line;
}

static void add_line(struct ledger *ledger, struct line line, const struct price *price)
{
	struct account *account = ledger->account;
	int err = 0;

	if (price_is_known(price)) {
		*(line.per_branch ? &line.each : &line.value) = price->ns.value;
		line.low = price->ns.low;
		line.high = price->ns.high;
		line.basis = price->basis;
		line.method = price->method;
		line.resolved = FLAG(!(line.low <= 0 && line.high >= 0));
		line.disturbed = FLAG(price->disturbed);
		line.rescaled = price->rescaled;
		for (size_t i = 0; i < ARRAY_SIZE(price->rows) && price->rows[i]; i++)
			err = err ?: list_add(line.rows, keep(price->rows[i]->id));
	} else {
		line.reason = price->reason;
	}
	if (line.active && !isnan(line.value))
		account->rest = estimate_less(account->rest, price->ns);
	if (err || list_add(account->lines, line)) {
		free(line.rows.items);
		ledger->err = -ENOMEM;
	}
}

/* A hand-over's system calls carry their own mitigations, which the first event breaks down. */
static void add_syscalls(struct ledger *ledger)
{
	const struct source call = { .id = events[EVENT_SYSCALL].total };
	struct line line = line_of(LINE_SYSCALLS, true, NAN, "its system calls");
	struct price price = price_of_source(&ledger->book, &call);
	double count = ledger->book.total->syscalls_per_op;

	if (count > 0) {
		line.count = count;
		line.what = keepf("%g system call%s", count, count == 1 ? "" : "s");
		price.ns = estimate_times(price.ns, count);
	} else {
		price = price_none(REASON_NO_COUNT, "%s does not say how many calls it makes",
				   ledger->book.total->id);
	}
	add_line(ledger, line, &price);
}

static struct price take_toggle(struct ledger *ledger, const struct mitigation *mitigation)
{
	struct price price = price_of_toggle(&ledger->book, mitigation->arm);

	for (size_t i = 0; price_is_known(&price) && i < ARRAY_SIZE(ledger->toggled); i++) {
		if (!ledger->toggled[i]) {
			ledger->toggled[i] = mitigation;
			break;
		}
		if (same(ledger->toggled[i]->arm, mitigation->arm))
			return price_none(REASON_INCLUDED,
					  "included in %s: one prctl turns both on",
					  ledger->toggled[i]->name);
	}
	return price;
}

static void add_mode(struct ledger *ledger, const struct mitigation *mitigation,
		     enum mitigation_state state, bool active)
{
	struct price price;

	if (state == MITIGATION_OPT_IN)
		price = take_toggle(ledger, mitigation);
	else
		price = price_none(REASON_ALWAYS_SET, "%s",
				   mitigation_why_no_toggle(mitigation, ledger->machine));
	/* An A/B prices the whole event once. */
	add_line(ledger,
		 line_of(mitigation->name, active, price_is_known(&price) ? 1 : NAN,
			 "set throughout"),
		 &price);
}

static struct price price_direct(const struct ledger *ledger, const struct mitigation *mitigation,
				 enum mitigation_state state)
{
	const char *why_not =
		state == MITIGATION_OFF ? mitigation->cannot_add(ledger->machine) : NULL;

	if (why_not)
		return price_none(REASON_CANNOT_ADD, "%s", why_not);
	return price_of_primitive(&ledger->book, mitigation, state == MITIGATION_ON, true);
}

static void add_branch(struct ledger *ledger, const struct mitigation *mitigation,
		       enum mitigation_state state)
{
	struct price price = price_direct(ledger, mitigation, state);
	struct line line = line_of(mitigation->name, state == MITIGATION_ON, NAN,
				   keepf("each %s", mitigation->noun));

	line.per_branch = true;
	if (price_is_known(&price)) {
		line.reason = reason_of(REASON_NO_COUNT,
					"it runs an unknown number of times, so it has no total");
		line.omits = mitigation->omits;
	}
	add_line(ledger, line, &price);
}

/* What a step's direct cost leaves out. A toggle leaves out nothing. */
static void qualify(const struct ledger *ledger, struct line *line,
		    const struct mitigation *mitigation, const struct price *price)
{
	const char *ring3_omits = NULL;

	if (!price_is_known(price) || price->basis == BASIS_TOGGLE)
		return;
	if (mitigation->ring3_omits && price->basis == BASIS_RING3)
		ring3_omits = mitigation->ring3_omits(ledger->machine);
	line->omits = ring3_omits ?: mitigation->omits;
	line->lower_bound = ring3_omits || (mitigation->adds_at_least && !line->active);
	if (price->method == METHOD_MARGINAL)
		line->alone = line->count *
			      price_of_primitive(&ledger->book, mitigation, true, false).ns.value;
}

static void add_step(struct ledger *ledger, const struct mitigation *mitigation,
		     enum mitigation_state state, bool active)
{
	int count = mitigation->counts[ledger->event];
	const char *what = keepf("%d %s", count, count == 1 ? mitigation->noun : mitigation->nouns);
	struct line line = line_of(mitigation->name, active, count, what);
	struct price price = price_direct(ledger, mitigation, state);

	price.ns = estimate_times(price.ns, count);
	if (state == MITIGATION_OPT_IN) {
		struct price toggle = take_toggle(ledger, mitigation);

		if (price_is_known(&toggle) || !price_is_known(&price))
			price = toggle;
	}
	qualify(ledger, &line, mitigation, &price);
	add_line(ledger, line, &price);
}

static bool is_in_event(const struct mitigation *mitigation, enum event event)
{
	return mitigation->counts[event] || mitigation->kind == COST_PER_BRANCH ||
	       mitigation->kind == COST_MODE;
}

static void add_mitigation(struct ledger *ledger, const struct mitigation *mitigation)
{
	enum mitigation_state state = mitigation_state(mitigation, ledger->machine);
	bool active = state == MITIGATION_ON ||
		      (state == MITIGATION_OPT_IN && same(ledger->account->arm, mitigation->arm));

	if (!is_in_event(mitigation, ledger->event) ||
	    (state == MITIGATION_OFF && !mitigation->cannot_add))
		return;
	if (mitigation_is_bypassed(mitigation, ledger->machine)) {
		if (active)
			add_line(ledger, line_of(mitigation->name, true, 0, "none"),
				 &price_none(REASON_BYPASSED,
					     "FRED's entry and exit code does not run this step"));
	} else if (state == MITIGATION_UNKNOWN) {
		ledger->err = list_add(ledger->account->unknown, mitigation->name);
	} else if (mitigation->kind == COST_MODE) {
		add_mode(ledger, mitigation, state, active);
	} else if (mitigation->kind == COST_PER_BRANCH) {
		add_branch(ledger, mitigation, state);
	} else {
		add_step(ledger, mitigation, state, active);
	}
}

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

static int add_account(struct result *result, enum event event, const struct row *total)
{
	const struct mitigation *mitigation;
	struct ledger ledger = {
		.account = list_push(result->breakdown),
		.event = event,
		.machine = &result->machine,
		/* An arm's difference already holds what the arm does to every other line. */
		.book = { result, arm_is_toggle(total->arm) ? "default" : total->arm, total },
	};

	if (!ledger.account)
		return -ENOMEM;
	*ledger.account = (struct account){
		.event = events[event].name,
		.arm = keep(total->arm),
		.id = events[event].total,
		.total = total->time,
		.rest = total->time,
		.disturbed = total->status == ROW_DISTURBED,
		.emulated = result_is_emulated(result),
	};
	if (event == EVENT_PROCESS_SWITCH)
		add_syscalls(&ledger);
	for (size_t i = 0; !ledger.err && (mitigation = mitigation_at(i)); i++)
		add_mitigation(&ledger, mitigation);
	return ledger.err ?: event == EVENT_SYSCALL ? add_halves(result, ledger.account) : 0;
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
			if (source_applies(source, machine) &&
			    (!strcmp(id, source->id) || !strcmp(id, source->less ?: "")))
				return true;
		}
	}
	return false;
}
