// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "model/counts.h"
#include "model/lines.h"

/* An account, while its lines are added. */
struct ledger {
	struct account *account;
	enum event event;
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
	line.count_basis = isnan(count) ? COUNT_NONE : COUNT_TABLE;
	line.what = what;
	return line;
}

static void add_line(struct ledger *ledger, struct line line, const struct price *price)
{
	struct account *account = ledger->account;
	int err = 0;

	if (price_is_known(price)) {
		line.value = price->ns.value;
		line.low = price->ns.low;
		line.high = price->ns.high;
		line.basis = price->basis;
		line.method = price->method;
		line.resolved = line.per_branch ?
					FLAG(!(line.each_low <= 0 && line.each_high >= 0)) :
					FLAG(!(line.low <= 0 && line.high >= 0));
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
		line.count_basis = COUNT_TABLE;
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
				   mitigation_why_no_toggle(mitigation, ledger->book.machine));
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
		state == MITIGATION_OFF ? mitigation->cannot_add(ledger->book.machine) : NULL;

	if (why_not)
		return price_none(REASON_CANNOT_ADD, "%s", why_not);
	return price_of_primitive(&ledger->book, mitigation, true);
}

/* A hand-over's line leaves out the branches that its line of system calls holds already. */
static struct count count_branches(const struct ledger *ledger, const struct mitigation *mitigation)
{
	const struct result *result = ledger->book.result;
	bool its = counts_are_its(mitigation, ledger->book.machine);
	struct count count = counts_of_event(result, ledger->event, mitigation->branch, its);
	double calls = ledger->book.total->syscalls_per_op;

	if (ledger->event == EVENT_PROCESS_SWITCH && calls > 0) {
		struct count call = counts_of_event(result, EVENT_SYSCALL, mitigation->branch, its);
		struct estimate own =
			estimate_plus(count.branches, estimate_times(call.branches, -calls));

		count.branches = estimate_between(own.value, own.low, own.high);
	}
	return count;
}

static const char *branches_text(struct estimate count, const struct mitigation *mitigation)
{
	if (round(count.low) != round(count.high))
		return keepf("%.0f-%.0f %s", round(count.low), round(count.high),
			     mitigation->nouns);
	return keepf("%.0f %s", round(count.value),
		     round(count.value) == 1 ? mitigation->noun : mitigation->nouns);
}

static void add_branch(struct ledger *ledger, const struct mitigation *mitigation,
		       enum mitigation_state state)
{
	struct count count = count_branches(ledger, mitigation);
	struct estimate branches = count.branches;
	struct price price = price_direct(ledger, mitigation, state);
	struct line line = line_of(mitigation->name, state == MITIGATION_ON, branches.value,
				   branches_text(branches, mitigation));

	line.per_branch = true;
	line.count_low = branches.low;
	line.count_high = branches.high;
	line.count_basis = count.basis;
	if (price_is_known(&price)) {
		line.each = price.ns.value;
		line.each_low = price.ns.low;
		line.each_high = price.ns.high;
		line.each_least = price.in_trees ? price.least : fmin(line.each, line.each_low);
		line.each_most = price.in_trees ? price.most : fmax(line.each, line.each_high);
		price.ns = estimate_between(
			branches.value * line.each,
			fmin(branches.low * line.each_least, branches.high * line.each_least),
			fmax(branches.low * line.each_most, branches.high * line.each_most));
		line.omits = mitigation->omits ?: price.omits;
		/* A mispredicted branch throws away more work in real code than in a hot loop. */
		if (!line.omits && !price.in_trees)
			line.omits = "losses beyond a hot loop";
		line.lower_bound = line.omits;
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
		ring3_omits = mitigation->ring3_omits(ledger->book.machine);
	line->omits = ring3_omits ?: mitigation->omits;
	line->lower_bound = ring3_omits || (mitigation->adds_at_least && !line->active);
	if (price->method == METHOD_MARGINAL)
		line->alone =
			line->count * price_of_primitive(&ledger->book, mitigation, false).ns.value;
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
	enum mitigation_state state = mitigation_state(mitigation, ledger->book.machine);
	bool active = state == MITIGATION_ON ||
		      (state == MITIGATION_OPT_IN && same(ledger->account->arm, mitigation->arm));

	if (!is_in_event(mitigation, ledger->event) ||
	    (state == MITIGATION_OFF && !mitigation->cannot_add))
		return;
	if (mitigation_is_bypassed(mitigation, ledger->book.machine)) {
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

int lines_add(const struct price_book *book, enum event event, struct account *account)
{
	struct ledger ledger = { .account = account, .event = event, .book = *book };
	const struct mitigation *mitigation;

	if (event == EVENT_PROCESS_SWITCH)
		add_syscalls(&ledger);
	for (size_t i = 0; !ledger.err && (mitigation = mitigation_at(i)); i++)
		add_mitigation(&ledger, mitigation);
	return ledger.err;
}
