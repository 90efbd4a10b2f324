// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "model/breakdown.h"
#include "model/predict.h"

/* Red Hat's classes overlap from 4% to 5%. A direct cost errs low, so the higher class wins. */
static const double impact_from[IMPACTS] = {
	[IMPACT_MINIMAL] = -INFINITY,
	[IMPACT_SMALL] = 0.01,
	[IMPACT_MODEST] = 0.02,
	[IMPACT_MEASURABLE] = 0.04,
};

/* One kind of counted event, and the event of the breakdown whose steps it runs. */
struct charge {
	const char *name;
	enum event event;
	struct estimate count;
	double space_count; /* for steps that only a change of address space runs */
	bool entry_steps_only;
};

int predict_check_costs(const struct result *costs)
{
	if (result_is_emulated(costs))
		return fail(EINVAL, "its times come from an emulator, and are not costs");
	if (!breakdown_find(costs, EVENT_SYSCALL))
		return fail(EINVAL, "it has no breakdown of a system call");
	return 0;
}

static int leave_unpriced(struct profile *profile, const char *name, enum reason_code code,
			  const char *text)
{
	list_for_each(item, profile->unpriced) {
		if (same(item->name, name))
			return 0;
	}
	return list_add(profile->unpriced,
			(struct unpriced){ .name = name, .reason = { code, text } });
}

static struct profile_line *sum_of(struct profile *profile, const struct line *line)
{
	struct profile_line *added;

	list_for_each(sum, profile->lines) {
		if (same(sum->name, line->mitigation))
			return sum;
	}
	added = list_push(profile->lines);
	if (added)
		*added = (struct profile_line){ .name = line->mitigation, .basis = line->basis };
	return added;
}

static void add_to(struct estimate *sum, struct estimate share)
{
	sum->value += share.value;
	sum->low += share.low;
	sum->high += share.high;
}

static int charge_line(struct profile *profile, const struct charge *charge,
		       const struct line *line, struct estimate count)
{
	double low_ns = fmin(line->low, line->value), high_ns = fmax(line->high, line->value);
	double cpu_ns = profile->cpu_seconds * 1e9;
	struct estimate share = {
		count.value * line->value / cpu_ns,
		fmin(count.low * low_ns, count.high * low_ns) / cpu_ns,
		fmax(count.low * high_ns, count.high * high_ns) / cpu_ns,
	};
	struct profile_line *sum = sum_of(profile, line);

	if (!sum)
		return -ENOMEM;
	sum->lower_bound |= line->lower_bound;
	sum->disturbed |= line->disturbed.on;
	sum->seconds += count.value * line->value * 1e-9;
	add_to(&sum->share, share);
	add_to(&profile->direct_cost, share);
	return list_add(sum->by_event, (typeof(*sum->by_event.items)){ charge->name, share.value });
}

static int consider_line(struct profile *profile, const struct charge *charge,
			 const struct line *line)
{
	const char *name = line->mitigation;
	const struct mitigation *mitigation = name ? mitigation_find(name) : NULL;
	struct estimate count = charge->count;

	/* A switch's own system calls have been counted with all the others. */
	if (!name || same(name, LINE_SYSCALLS) || !line->active || line->count == 0)
		return 0;
	/* A toggle prices all that an arm does to the benchmark, and not an entry step. */
	if (charge->entry_steps_only && line->basis == BASIS_TOGGLE)
		return 0;
	if (charge->event == EVENT_PROCESS_SWITCH && !(mitigation && mitigation->between_threads))
		count.value = count.low = count.high = charge->space_count;

	if (line->per_branch && !isnan(line->each))
		return leave_unpriced(profile, name, REASON_NO_COUNT,
				      "has a cost for each branch, and no count of them");
	if (isnan(line->value))
		return leave_unpriced(profile, name, line->reason.code ?: REASON_OTHER,
				      line->reason.text ?: "has no cost");
	if (isnan(count.value))
		return leave_unpriced(profile, name, REASON_NO_COUNT,
				      "runs at events that were not counted");
	return charge_line(profile, charge, line, count);
}

static int charge_event(struct profile *profile, const struct charge *charge,
			const struct result *costs)
{
	const struct account *account = breakdown_find(costs, charge->event);
	int err = 0;

	if (!account)
		return leave_unpriced(profile, charge->name, REASON_NOT_MEASURED,
				      "have no breakdown among the costs");
	if (isnan(charge->count.value))
		return leave_unpriced(profile, charge->name, REASON_NO_COUNT, "were not counted");
	list_for_each(line, account->lines)
		err = err ?: consider_line(profile, charge, line);
	list_for_each(name, account->unknown)
		err = err   ?:
			      leave_unpriced(profile, *name, REASON_STATE_UNKNOWN,
					     "may or may not be in force");
	return err;
}

static int charge_all(struct profile *profile, const struct result *costs)
{
	const struct event_totals *counts = &profile->events;
	const struct call_counting *calls = profile->syscalls;
	double switches = counts->context_switches;
	/* An event taken in the kernel crosses no boundary. We know which faults were. */
	double faults = counts->page_faults - fmax(counts->kernel_page_faults, 0);
	const struct charge charges[] = {
		{ "syscalls", EVENT_SYSCALL,
		  .count = { counts->syscalls, calls ? calls->low : NAN,
			     calls ? calls->high : NAN } },
		{ "context_switches", EVENT_PROCESS_SWITCH,
		  .count = { switches, switches, switches },
		  .space_count = counts->address_space_switches },
		{ "page_faults", EVENT_PAGE_FAULT, .count = { faults, faults, faults } },
		{ "interrupts", EVENT_PAGE_FAULT,
		  .count = { counts->interrupts, 0, counts->interrupts },
		  .entry_steps_only = true },
	};
	int err = 0;

	/* System calls are nearly always most of it, so a total without them would mislead. */
	if (!isnan(counts->syscalls))
		profile->direct_cost = (struct estimate){ 0 };
	for (size_t i = 0; !err && i < ARRAY_SIZE(charges); i++)
		err = charge_event(profile, &charges[i], costs);
	for (enum impact impact = IMPACT_MINIMAL; impact < IMPACTS; impact++) {
		if (profile->direct_cost.value >= impact_from[impact])
			profile->impact = impact;
	}
	return err;
}

/* The benchmark's switch under the arm has a flush and next to nothing to learn again. */
static int predict_ib(struct profile *profile, const struct result *costs, double cpu_ns)
{
	const struct row *row =
		costs ? result_find_row(costs, events[EVENT_PROCESS_SWITCH].total, "ib") : NULL;
	double direct_ns = row && row_has_value(row) ? row->versus_default.difference.value : NAN;
	double flushes = profile->events.address_space_entries;
	const struct refill *refill = profile->refill;
	struct prediction prediction = {
		.arm = "ib",
		.direct_cost = flushes * direct_ns / cpu_ns,
		.low = refill ? flushes * refill->low_ns / cpu_ns : NAN,
		.high = refill ? flushes * refill->high_ns / cpu_ns : NAN,
	};

	return isnan(flushes + direct_ns) && !refill ? 0 :
						       list_add(profile->predictions, prediction);
}

int predict_profile(struct result *result, const struct result *costs, const char *path)
{
	struct profile *profile = result->profile;
	struct reason *reason = &profile->costs.reason;

	profile->costs = (struct cost_origin){
		.file = keep(path),
		.label = keep(costs->label),
		.cpu = costs->machine.cpu,
		.kernel = costs->machine.kernel,
	};
	if (result_is_emulated(result))
		*reason = reason_of(REASON_EMULATED, "under an emulator, times mean nothing");
	else if (!(profile->cpu_seconds > 0))
		*reason = reason_of(REASON_NO_COUNT, "no CPU time was seen");
	if (reason->code)
		return predict_ib(profile, NULL, NAN);
	if (predict_check_costs(costs)) {
		*reason = reason_of(REASON_NOT_MEASURED, "a system call's costs were not measured");
		return predict_ib(profile, NULL, profile->cpu_seconds * 1e9);
	}
	return charge_all(profile, costs) ?: predict_ib(profile, costs, profile->cpu_seconds * 1e9);
}
