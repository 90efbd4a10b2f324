// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "machine/record.h"
#include "model/mitigation.h"
#include "model/predict.h"

/* Red Hat's classes overlap from 4% to 5%. A direct cost errs low, so the higher class wins. */
static const struct {
	const char *name;
	double from;
} classes[] = {
	{ "measurable", 0.04 },
	{ "modest", 0.02 },
	{ "small", 0.01 },
	{ "minimal", -INFINITY },
};

/* One kind of counted event, and the event of the breakdown whose steps it runs. */
struct charge {
	const char *name;
	enum event event;
	struct estimate count;
	double space_count; /* for steps that only a change of address space runs */
	bool entry_steps_only;
};

struct bill {
	json_t *lines, *unpriced;
	double cpu_ns;
	struct estimate total;
	bool complete; /* system calls were counted, and have a breakdown */
};

static double number_at(const json_t *object, const char *key)
{
	return json_figure_value(json_object_get(object, key));
}

static const json_t *find_event(const struct result *costs, enum event event)
{
	json_t *entry;
	size_t index;

	json_array_foreach(costs->breakdown, index, entry) {
		if (record_is(entry, "event", events[event].name) &&
		    record_is(entry, "arm", "default"))
			return entry;
	}
	return NULL;
}

int predict_check_costs(const struct result *costs)
{
	if (result_is_emulated(costs))
		return fail(EINVAL, "its times come from an emulator, and are not costs");
	if (!find_event(costs, EVENT_SYSCALL))
		return fail(EINVAL, "it has no breakdown of a system call");
	return 0;
}

static json_t *find_named(const json_t *list, const char *name)
{
	json_t *item;
	size_t index;

	json_array_foreach(list, index, item) {
		if (record_is(item, "name", name))
			return item;
	}
	return NULL;
}

static void leave_unpriced(struct bill *bill, const char *name, const char *reason)
{
	if (!find_named(bill->unpriced, name))
		json_array_append_new(bill->unpriced, json_pack("{so so}", "name", json_text(name),
								"reason", json_text(reason)));
}

static void add_to(json_t *object, const char *key, double amount)
{
	json_object_set_new(object, key,
			    json_figure(json_number_value(json_object_get(object, key)) + amount));
}

static void carry_flag(json_t *sum, const json_t *line, const char *key)
{
	if (json_is_true(json_object_get(line, key)))
		json_object_set_new(sum, key, json_true());
}

static void charge_line(struct bill *bill, const struct charge *charge, const json_t *line,
			struct estimate count)
{
	const char *name = record_text(line, "mitigation");
	double value_ns = number_at(line, "value");
	double low_ns = fmin(number_at(line, "low"), value_ns);
	double high_ns = fmax(number_at(line, "high"), value_ns);
	struct estimate share = {
		count.value * value_ns / bill->cpu_ns,
		fmin(count.low * low_ns, count.high * low_ns) / bill->cpu_ns,
		fmax(count.low * high_ns, count.high * high_ns) / bill->cpu_ns,
	};
	json_t *sum = find_named(bill->lines, name);

	if (!sum) {
		sum = json_pack("{so so s{}}", "name", json_text(name), "basis",
				json_text(record_text(line, "basis")), "by_event");
		if (json_array_append_new(bill->lines, sum))
			return;
	}
	carry_flag(sum, line, "lower_bound");
	carry_flag(sum, line, "disturbed");
	add_to(sum, "seconds", count.value * value_ns * 1e-9);
	add_to(sum, "share", share.value);
	add_to(sum, "low", share.low);
	add_to(sum, "high", share.high);
	add_to(json_object_get(sum, "by_event"), charge->name, share.value);
	bill->total.value += share.value;
	bill->total.low += share.low;
	bill->total.high += share.high;
}

static bool runs_between_threads(const char *name)
{
	const struct mitigation *mitigation = mitigation_find(name);

	return mitigation && mitigation->between_threads;
}

static void consider_line(struct bill *bill, const struct charge *charge, const json_t *line)
{
	const char *name = record_text(line, "mitigation");
	struct estimate count = charge->count;

	/* A switch's own system calls have been counted with all the others. */
	if (!name || !strcmp(name, "syscalls") || !json_is_true(json_object_get(line, "active")) ||
	    number_at(line, "count") == 0)
		return;
	/* A toggle prices all that an arm does to the benchmark, and not an entry step. */
	if (charge->entry_steps_only && record_is(line, "basis", "toggle"))
		return;
	if (charge->event == EVENT_PROCESS_SWITCH && !runs_between_threads(name))
		count = (struct estimate){ charge->space_count, charge->space_count,
					   charge->space_count };

	if (!isnan(number_at(line, "each")) && isnan(number_at(line, "count")))
		leave_unpriced(bill, name, "has a cost for each branch, and no count of them");
	else if (isnan(number_at(line, "value")))
		leave_unpriced(bill, name, record_text(line, "reason") ?: "has no cost");
	else if (isnan(count.value))
		leave_unpriced(bill, name, "runs at events that were not counted");
	else
		charge_line(bill, charge, line, count);
}

static void charge_event(struct bill *bill, const struct charge *charge, const struct result *costs)
{
	const json_t *entry = find_event(costs, charge->event);
	json_t *item;
	size_t index;

	if (!entry || isnan(charge->count.value))
		leave_unpriced(bill, charge->name,
			       entry ? "were not counted" : "have no breakdown among the costs");
	if (isnan(charge->count.value))
		return;
	json_array_foreach(json_object_get(entry, "lines"), index, item)
		consider_line(bill, charge, item);
	json_array_foreach(json_object_get(entry, "unknown"), index, item) {
		if (json_is_string(item))
			leave_unpriced(bill, json_string_value(item), "may or may not be in force");
	}
}

static void charge_all(struct bill *bill, const json_t *profile, const struct result *costs)
{
	const json_t *counts = json_object_get(profile, "events");
	const json_t *calls = json_object_get(profile, "syscalls");
	double switches = number_at(counts, "context_switches");
	double interrupts = number_at(counts, "interrupts");
	/* An event taken in the kernel crosses no boundary. We know which faults were. */
	double faults = number_at(counts, "page_faults") -
			json_number_value(json_object_get(counts, "kernel_page_faults"));
	const struct charge charges[] = {
		{ "syscalls", EVENT_SYSCALL,
		  .count = { number_at(counts, "syscalls"), number_at(calls, "low"),
			     number_at(calls, "high") } },
		{ "context_switches", EVENT_PROCESS_SWITCH,
		  .count = { switches, switches, switches },
		  .space_count = number_at(counts, "address_space_switches") },
		{ "page_faults", EVENT_PAGE_FAULT, .count = { faults, faults, faults } },
		{ "interrupts", EVENT_PAGE_FAULT, .count = { interrupts, 0, interrupts },
		  .entry_steps_only = true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(charges); i++)
		charge_event(bill, &charges[i], costs);
	bill->complete = !isnan(charges[0].count.value);
}

static json_t *class_of(double share)
{
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
		if (share >= classes[i].from)
			return json_string(classes[i].name);
	}
	return json_null();
}

/* The benchmark's switch under the arm has a flush and next to nothing to learn again. */
static json_t *predict_ib(const json_t *profile, const struct result *costs, double cpu_ns)
{
	const struct row *row =
		costs ? result_find_row(costs, events[EVENT_PROCESS_SWITCH].total, "ib") : NULL;
	double flushes = number_at(json_object_get(profile, "events"), "address_space_entries");
	double direct_ns = row && row_has_value(row) ? row->versus_default.difference.value : NAN;
	const json_t *refill = json_object_get(profile, "refill");

	if (isnan(flushes + direct_ns) && !refill)
		return json_array();
	return json_pack("[{ss so so so}]", "arm", "ib", "direct_cost",
			 json_figure(flushes * direct_ns / cpu_ns), "low",
			 json_figure(flushes * number_at(refill, "low_ns") / cpu_ns), "high",
			 json_figure(flushes * number_at(refill, "high_ns") / cpu_ns));
}

static json_t *describe_costs(const struct result *costs, const char *path, const char *reason)
{
	return json_pack("{so so so so so*}", "file", json_text(path), "label",
			 json_text(costs->label), "cpu",
			 json_text(record_text(costs->machine, "cpu")), "kernel",
			 json_text(record_text(costs->machine, "kernel")), "reason",
			 reason ? json_text(reason) : NULL);
}

static const char *why_no_price(const struct result *result, const struct result *costs,
				double cpu_ns)
{
	if (result_is_emulated(result))
		return "under an emulator, times mean nothing";
	if (isnan(cpu_ns))
		return "no CPU time was seen";
	return predict_check_costs(costs) ? "a system call's costs were not measured" : NULL;
}

int predict_profile(struct result *result, const struct result *costs, const char *path)
{
	json_t *profile = json_object_get(result->more, "profile"), *keys;
	double cpu_ns = number_at(profile, "cpu_seconds") * 1e9;
	struct bill bill = { json_array(), json_array(), .cpu_ns = cpu_ns > 0 ? cpu_ns : NAN };
	const char *reason = why_no_price(result, costs, bill.cpu_ns);

	if (!reason)
		charge_all(&bill, profile, costs);
	/* System calls are nearly always most of it, so a total without them would mislead. */
	if (!bill.complete)
		bill.total = (struct estimate){ NAN, NAN, NAN };
	keys = json_pack(
		"{so so so so so so so so}", "costs", describe_costs(costs, path, reason), "lines",
		bill.lines, "unpriced", bill.unpriced, "direct_cost", json_figure(bill.total.value),
		"direct_cost_low", json_figure(bill.total.low), "direct_cost_high",
		json_figure(bill.total.high), "class", class_of(bill.total.value), "predictions",
		predict_ib(profile, reason ? NULL : costs,
			   result_is_emulated(result) ? NAN : bill.cpu_ns));
	return json_object_update_new(profile, keys) ? fail_no_memory() : 0;
}
