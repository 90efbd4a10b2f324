// SPDX-License-Identifier: GPL-2.0-only
#include "model/checks.h"
#include "model/price.h"

/* The same instruction runs in both rings, but not amid the same code. */
#define VERW_TOLERANCE 0.25
#define VERW_SLACK_NS 5.0

#define verdict(outcome_, ...) \
	((struct check){ .outcome = (outcome_), .detail = keepf(__VA_ARGS__) })

static struct check check_verw(const struct result *result)
{
	static const struct source ring3 = { .id = "seq.verw" },
				   ring0 = { .id = "kernel.seq.verw" };
	struct price_book book = { result, "default",
				   result_find_row(result, ring3.id, "default") };
	struct price user, kernel;
	struct estimate gap;
	const char *both;
	double allowed;

	if (!book.total)
		return verdict(CHECK_SKIPPED, "%s was not measured", ring3.id);
	user = price_of_source(&book, &ring3);
	kernel = price_of_source(&book, &ring0);
	if (!price_is_known(&user) || !price_is_known(&kernel))
		return verdict(CHECK_SKIPPED, "%s", user.reason.text ?: kernel.reason.text);
	gap = estimate_less(kernel.ns, user.ns);
	allowed = VERW_SLACK_NS + VERW_TOLERANCE * fmax(kernel.ns.value, user.ns.value);
	both = keepf("%.1f ns in ring 0, %.1f ns in ring 3", kernel.ns.value, user.ns.value);
	if (fabs(gap.value) <= allowed)
		return verdict(CHECK_PASSED, "%s", both);
	if (gap.value > 0 && mitigation_find("verw")->ring3_omits(&result->machine))
		return verdict(CHECK_SKIPPED,
			       "%.1f ns in ring 0; ring 3's %.1f ns is only a lower bound here",
			       kernel.ns.value, user.ns.value);
	if (user.disturbed || kernel.disturbed || (gap.low <= allowed && gap.high >= -allowed))
		return verdict(CHECK_SKIPPED, "too noisy to tell: %s", both);
	return verdict(CHECK_FAILED,
		       "VERW takes %.1f ns in ring 0 but %.1f ns in ring 3; trust neither",
		       kernel.ns.value, user.ns.value);
}

static struct check check_total(const struct result *result, enum event event)
{
	struct check check = verdict(CHECK_SKIPPED, "%s was not measured", events[event].total);

	list_for_each(account, result->breakdown) {
		double total = account->total.value, lines = total - account->rest.value;

		if (!same(account->event, events[event].name))
			continue;
		if (account->rest.value < 0 && !(account->rest.high >= 0))
			return verdict(CHECK_FAILED,
				       "the lines of %s add up to %.1f ns in arm %s, more than its "
				       "total of %.1f ns; steps overlap, or a row is wrong",
				       account->event, lines, account->arm, total);
		if (check.outcome == CHECK_SKIPPED)
			check = verdict(CHECK_PASSED, "%.1f ns of %.1f ns", lines, total);
	}
	return check;
}

size_t checks_run(const struct result *result, struct check checks[MAX_CHECKS])
{
	static const char *const names[] = {
		[EVENT_SYSCALL] = "a system call's lines fit its total",
		[EVENT_PROCESS_SWITCH] = "a process switch's lines fit its total",
		[EVENT_PAGE_FAULT] = "a page fault's lines fit its total",
		[EVENT_COUNT] = "ring-0 and ring-3 VERW agree",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (result_is_emulated(result))
			checks[i] = verdict(CHECK_SKIPPED, "emulated times mean nothing");
		else
			checks[i] = i < EVENT_COUNT ? check_total(result, i) : check_verw(result);
		checks[i].name = names[i];
	}
	return ARRAY_SIZE(names);
}
