// SPDX-License-Identifier: GPL-2.0-only
/* The text format's section for a profile: the direct cost, what to doubt, and the events. */
#include <math.h>

#include "output/figure.h"
#include "output/table.h"
#include "output/text.h"

#define TOP_CALLS_SHOWN 5

static const char *percent(double fraction)
{
	if (fraction != 0 && fabs(fraction) < 0.0001)
		return "<0.01%";
	return isnan(fraction) ? "?" :
				 keepf("%.*f%%", fabs(fraction) < 0.01 ? 2 : 1, fraction * 100);
}

static const char *duration(double seconds)
{
	return keepf("%s %s", figure(seconds < 1 ? seconds * 1e3 : seconds).text,
		     seconds < 1 ? "ms" : "s");
}

static void print_target(const struct profile *profile, FILE *out)
{
	const struct workload *target = &profile->target;
	const char *name = "";

	list_for_each(word, target->command)
		name = keepf("%s %s", name, printable(*word).text);
	if (!isnan(target->pid))
		name = keepf(" process %.0f and its descendants", target->pid);
	if (target->cgroup)
		name = keepf(" cgroup %s", printable(target->cgroup).text);
	fputc('\n', out);
	print_wrapped(
		out, "", 0, "Profile of%s: %s of CPU time in %s%s", printable(name).text,
		duration(profile->cpu_seconds), duration(profile->wall_seconds),
		isnan(profile->kernel_share.value) ?
			"" :
			keepf(", %.0f%% of it in the kernel", 100 * profile->kernel_share.value));
	if (profile->interrupted)
		fputs("INTERRUPTED: this covers only the start of the workload.\n", out);
}

static void add_event(struct table *table, const struct profile *profile, const char *name,
		      double count, const char *note)
{
	bool has_rate = !isnan(count) && profile->cpu_seconds > 0;

	table_add(table, "%s\t%s\t%s\t%s", name, isnan(count) ? "?" : keepf("%.0f", count),
		  has_rate ? keepf("%.0f", count / profile->cpu_seconds) : "", note);
}

static const char *how_counted(const struct call_counting *calls)
{
	if (calls->sampled)
		return keepf("[%.0f, %.0f], from %s of the CPU time", calls->low, calls->high,
			     percent(calls->traced_share));
	return calls->missed > 0 ? keepf("up to %.0f more were missed", calls->missed) :
				   "all counted";
}

static void add_branches(struct table *table, const struct profile *profile, const char *name,
			 const struct branch_total *total)
{
	if (!isnan(total->count.value))
		add_event(table, profile, name, total->count.value,
			  keepf("%s, %.0f to %.0f",
				total->basis == COUNT_PMU ? "counted" : "estimated",
				total->count.low, total->count.high));
}

static void print_events(const struct profile *profile, FILE *out)
{
	struct table table = { .columns = "lrrw", .indent = 2 };
	const struct event_totals *events = &profile->events;
	const struct call_counting *calls = profile->syscalls;

	fputc('\n', out);
	table_add(&table, "event\tcount\tper CPU second");
	add_event(&table, profile, "system calls", events->syscalls,
		  calls ? how_counted(calls) : "");
	for (size_t i = 0; verbose && calls && i < calls->top.count && i < TOP_CALLS_SHOWN; i++) {
		const struct named_call *call = &calls->top.items[i];

		table_add(&table, "  %s\t%.0f\t%s of them", printable(call->name).text, call->count,
			  percent(call->count / events->syscalls));
	}
	add_event(&table, profile, "context switches", events->context_switches, "");
	if (verbose) {
		add_event(&table, profile, "  to another process", events->address_space_switches,
			  "");
		add_event(&table, profile, "  to a thread, or idle", events->same_space_switches,
			  "");
	}
	add_event(&table, profile, "page faults", events->page_faults, "");
	add_event(&table, profile, "interrupts", events->interrupts,
		  events->missed_interrupts > 0 ? "incomplete" : "");
	add_branches(&table, profile, "kernel returns", &profile->branches.returns);
	if (verbose)
		add_branches(&table, profile, "indirect branches",
			     &profile->branches.indirect_branches);
	if (profile->missing)
		table_span(&table, 2, "? was not counted: %s", printable(profile->missing).text);
	if (profile->source == SOURCE_RUSAGE)
		table_span(
			&table, 2,
			"Counts are from getrusage, which omits children that nobody waited for.");
	if (profile->source == SOURCE_PROC)
		table_span(&table, 2,
			   "Counts are from polling /proc, which misses a task's last 0.1 s.");
	table_print(&table, out);
}

static const char *upper_end(double share)
{
	return share > 1 ? ">100%" : percent(share);
}

/* Empty if both ends read the same. */
static const char *range(struct estimate share)
{
	const char *low = percent(share.low), *high = upper_end(share.high);

	return same(low, high) ? "" : keepf("%s to %s", low, high);
}

/* A file without caveats is from a version that gave a class whatever was unpriced. */
static bool is_partial(const struct profile *profile)
{
	return profile->class_withheld.count ||
	       (!profile->caveats.count && profile->unpriced.count &&
		profile->impact != IMPACT_MEASURABLE);
}

static void print_total(const struct profile *profile, FILE *out)
{
	const char *class = is_partial(profile) ? NULL : impact_names[profile->impact];
	const struct estimate *total = &profile->direct_cost;

	fputc('\n', out);
	if (isnan(total->value)) {
		print_wrapped(
			out, "", 0, "Direct cost of the mitigations: unknown (%s)",
			printable(profile->costs.reason.text ?: "system calls were not counted")
				.text);
		return;
	}
	print_wrapped(out, "", 0,
		      "Direct cost of the mitigations, predicted: %s%s of CPU time (%s to %s)",
		      is_partial(profile) ? ">= " : "", coloured(BOLD, percent(total->value)),
		      percent(total->low), upper_end(total->high));
	fprintf(out, "Impact class: %s\n", class ?: "none");
}

static const char *basis_of(const struct profile_line *line)
{
	static const char *const counts[COUNT_BASES] = {
		[COUNT_PMU] = "; counted by the CPU",
		[COUNT_CENSUS] = "; counted by a census",
		[COUNT_REFERENCE] = "; estimated count",
	};

	return keepf("%s%s%s%s",
		     line->basis == BASIS_RING3 ? "user space" :
						  printable(basis_names[line->basis]).text,
		     counts[line->count_basis] ?: "", line->lower_bound ? "; a lower bound" : "",
		     line->disturbed ? "; DISTURBED" : "");
}

static void print_costs(const struct profile *profile, FILE *out)
{
	struct table table = { .columns = "lrrw", .indent = 2 };
	const struct cost_origin *costs = &profile->costs;

	print_total(profile, out);
	if (profile->lines.count)
		table_add(&table, "mitigation\tshare\trange\tmeasured in");
	list_for_each(line, profile->lines)
		table_add(&table, "%s\t%s\t%s\t%s", printable(line->name).text,
			  percent(line->share.value), range(line->share), basis_of(line));
	/* An older file has no caveats to say why. */
	list_for_each(item, profile->unpriced) {
		if (!profile->caveats.count)
			table_add(&table, "%s\t?\t\t%s", printable(item->name).text,
				  printable(item->reason.text).text);
	}
	if (costs->file && !costs->reason.text)
		table_span(&table, 2,
			   "Costs are from %s (%s, Linux %s); the CPU time is this machine's.",
			   printable(costs->file).text, printable(costs->cpu).text,
			   printable(costs->kernel).text);
	table_print(&table, out);
	if (profile->caveats.count)
		fputc('\n', out);
	list_for_each(caveat, profile->caveats)
		print_wrapped(out, "-", 2, "%s", printable(*caveat).text);
}

static void print_prediction(const struct prediction *prediction, const struct refill *refill,
			     FILE *out)
{
	struct table table = { .columns = "lw", .indent = 2 };

	fprintf(out, "\nThe %s arm would add, predicted, as a share of CPU time:\n",
		printable(prediction->arm).text);
	table_add(&table, "the flushes alone\t%s%s", percent(prediction->direct_cost),
		  isnan(prediction->direct_cost) ?
			  " (the costs have no figure for a switch in that arm)" :
			  "");
	if (!refill || isnan(prediction->low))
		table_add(&table, "with their refill\t? (%s)",
			  printable(refill ? refill->reason.text : "needs --refill").text);
	else
		table_add(&table,
			  "with their refill\t%s to %s: %s to %s ns a flush, from %.0f sampled",
			  percent(prediction->low), percent(prediction->high),
			  figure(refill->low_ns).text, figure(refill->high_ns).text,
			  refill->flushes);
	table_print(&table, out);
}

static void print_profile(const struct result *result, FILE *out)
{
	const struct profile *profile = result->profile;

	if (!profile)
		return;
	print_target(profile, out);
	print_costs(profile, out);
	print_events(profile, out);
	list_for_each(prediction, profile->predictions) {
		if (verbose || profile->refill)
			print_prediction(prediction, profile->refill, out);
	}
}

static const struct section profile_section = { 70, print_profile };
SECTION(profile_section)
