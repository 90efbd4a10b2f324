// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "model/breakdown.h"
#include "model/counts.h"
#include "model/impact.h"

/* A fast copy, so that copying explains away as little kernel time as it can. */
#define COPY_NS_PER_BYTE 0.1
#define MANY_UNKNOWN_CALLS 0.1
#define OTHER_WORK "other_kernel_work"

/* Red Hat's classes overlap from 4% to 5%. A direct cost errs low, so the higher class wins. */
static const double impact_from[IMPACTS] = {
	[IMPACT_MINIMAL] = -INFINITY,
	[IMPACT_SMALL] = 0.01,
	[IMPACT_MODEST] = 0.02,
	[IMPACT_MEASURABLE] = 0.04,
};

static enum impact impact_of(double share)
{
	enum impact impact = IMPACT_MEASURABLE;

	while (share < impact_from[impact])
		impact--;
	return impact;
}

int impact_leave_unpriced(struct profile *profile, const char *name, struct reason reason)
{
	list_for_each(item, profile->unpriced) {
		if (same(item->name, name))
			return 0;
	}
	return list_add(profile->unpriced, (struct unpriced){ .name = name, .reason = reason });
}

/* The most CPU time that the counted events can take: all at the slowest event's pace. */
static double explained_share(const struct profile *profile, const struct result *costs,
			      const struct workload_branches *branches)
{
	double ns_each = NAN;

	for (enum event event = 0; event < EVENT_COUNT; event++) {
		const struct account *account = breakdown_find(costs, event);
		struct count returns = counts_of_event(costs, event, BRANCH_RETURN, false);

		if (account)
			ns_each = fmax(ns_each, account->total.value / returns.branches.value);
	}
	return (profile->branches.returns.count.high * ns_each +
		branches->bytes * COPY_NS_PER_BYTE) /
	       (profile->cpu_seconds * 1e9);
}

static bool has_estimated_line(const struct profile *profile)
{
	list_for_each(line, profile->lines) {
		if (line->count_basis > COUNT_PMU)
			return true;
	}
	return false;
}

/* Kernel work whose branches the estimate may have missed, or NULL. */
static const char *other_work(const struct profile *profile, double explained,
			      const struct workload_branches *branches)
{
	if (profile->kernel_share.low > explained)
		return keepf("%.0f%% of the CPU time is in the kernel, and the counted events "
			     "explain at most %.0f%%",
			     100 * profile->kernel_share.value, 100 * explained);
	if (branches->unknown_calls > MANY_UNKNOWN_CALLS * profile->events.syscalls &&
	    profile->kernel_share.low > 0)
		return keepf("%.0f%% of the system calls are of kinds whose branches are a guess",
			     100 * branches->unknown_calls / profile->events.syscalls);
	return NULL;
}

/* A share of the CPU time. What runs in the kernel cannot take longer than the kernel does. */
static double at_most(const struct unpriced *item, double kernel_share)
{
	const struct mitigation *mitigation = mitigation_find(item->name);

	if (!mitigation)
		return kernel_share;
	/* No file tells of these few cheap steps, so they are unknown on every machine. */
	if (item->reason.code == REASON_STATE_UNKNOWN && !mitigation_files(mitigation) &&
	    !mitigation->key)
		return 0;
	/* A task's own control slows its user code too. */
	return mitigation->kind == COST_MODE && mitigation->task_has_it ? INFINITY : kernel_share;
}

int impact_classify(struct profile *profile, const struct result *costs,
		    const struct workload_branches *branches)
{
	double explained = explained_share(profile, costs, branches);
	double kernel = fmin(profile->kernel_share.high, 1), cost = profile->direct_cost.value;
	const char *other = other_work(profile, explained, branches);
	int err = 0;

	if (isnan(cost))
		return 0;
	if (other && has_estimated_line(profile))
		err = impact_leave_unpriced(profile, OTHER_WORK,
					    (struct reason){ REASON_NO_COUNT, other });
	if (!other)
		kernel = fmin(kernel, explained);
	list_for_each(item, profile->unpriced) {
		if (!err && impact_of(cost + at_most(item, kernel)) > impact_of(cost))
			err = list_add(profile->class_withheld, item->name);
	}
	profile->impact = profile->class_withheld.count ? IMPACT_NONE : impact_of(cost);
	return err;
}

static const char *and_also(const char *names, const char *name)
{
	return names ? keepf("%s, %s", names, name) : name;
}

static int add_caveat(struct profile *profile, const char *before, const char *names,
		      const char *after)
{
	return names ? list_add(profile->caveats, keepf("%s%s%s", before, names, after)) : 0;
}

/* Those with one reason share a sentence. */
static int add_unpriced(struct profile *profile)
{
	int err = 0;

	list_for_each(item, profile->unpriced) {
		const char *names = NULL;
		bool said = false;

		list_for_each(other, profile->unpriced) {
			if (!same(other->reason.text, item->reason.text))
				continue;
			said |= other < item;
			names = and_also(names, other->name);
		}
		if (!err && !said)
			err = add_caveat(profile, "Not priced: ", names,
					 keepf(" (%s).", item->reason.text));
	}
	return err;
}

static int add_class_caveats(struct profile *profile)
{
	enum impact highest = impact_of(profile->direct_cost.high);
	const char *withheld = NULL;

	list_for_each(name, profile->class_withheld)
		withheld = and_also(withheld, *name);
	if (profile->impact && highest > profile->impact)
		return add_caveat(profile, "The range reaches the class ", impact_names[highest],
				  ".");
	return add_caveat(profile, "No impact class is given, because ", withheld,
			  " could raise it.");
}

static int add_line_caveats(struct profile *profile)
{
	const char *estimated = NULL, *bounds = NULL, *disturbed = NULL;
	int err;

	list_for_each(line, profile->lines) {
		if (line->count_basis == COUNT_REFERENCE)
			estimated = and_also(estimated, line->name);
		if (line->lower_bound)
			bounds = and_also(bounds, line->name);
		if (line->disturbed)
			disturbed = and_also(disturbed, line->name);
	}
	err = add_caveat(profile, "The branches behind ", estimated,
			 " are estimated from other kernels' counts.");
	err = err ?: add_caveat(profile, "Only a lower bound is known for ", bounds, ".");
	return err ?: add_caveat(profile, "Noise disturbed the price of ", disturbed, ".");
}

int impact_add_caveats(struct profile *profile)
{
	double missed = profile->events.missed_interrupts;
	int err = add_class_caveats(profile);

	err = err ?: add_unpriced(profile);
	err = err ?: add_line_caveats(profile);
	if (!err && missed > 0)
		err = list_add(profile->caveats, keepf("The count of interrupts is incomplete: "
						       "/proc/interrupts has %.0f more "
						       "on this machine than the tracepoints saw.",
						       missed));
	if (!err && profile->lines.count)
		err = list_add(profile->caveats,
			       "These are direct costs. Refilling TLBs, caches and "
			       "predictors after a flush comes on top.");
	return err;
}
