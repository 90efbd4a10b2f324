// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdlib.h>

#include "mitigation/reboot.h"
#include "model/breakdown.h"
#include "model/price.h"
#include "model/savings.h"

static const struct cost_part *part_of(const struct account *account, const char *name)
{
	static const struct cost_part absent;

	list_for_each(part, account->by_mitigation) {
		if (same(part->mitigation, name))
			return part;
	}
	return &absent;
}

static bool is_unknown(const struct account *account, const char *name)
{
	list_for_each(unknown, account->unknown) {
		if (same(*unknown, name))
			return true;
	}
	return false;
}

/* A mitigation that stays has one count and one kind of price, so like ends of its ranges pair. */
static struct estimate difference(const struct cost_part *now, const struct cost_part *then)
{
	return estimate_between(now->ns.value - then->ns.value, now->ns.low - then->ns.low,
				now->ns.high - then->ns.high);
}

static int subtract(const struct account *now, const struct account *then, struct saving *saving)
{
	bool priced = false, may_be_less = false;
	const struct mitigation *mitigation;
	int err = 0;

	for (size_t i = 0; !err && (mitigation = mitigation_at(i)); i++) {
		const char *name = mitigation->name;
		const struct cost_part *goes = part_of(now, name), *comes = part_of(then, name);
		struct estimate saved = difference(goes, comes);
		bool in_doubt = is_unknown(now, name) != is_unknown(then, name);

		if (!in_doubt &&
		    (estimate_is_zero(saved) || (isnan(goes->ns.value) && isnan(comes->ns.value))))
			continue;
		may_be_less |= comes->lower_bound || isnan(comes->ns.value);
		saving->lower_bound |= goes->lower_bound || isnan(goes->ns.value);
		/* What the option brings in may cost more than a lower bound shows. */
		if (in_doubt || isnan(saved.value) || (comes->lower_bound && !goes->lower_bound))
			err = list_add(saving->unknown, name);
		if (in_doubt || isnan(saved.value))
			continue;
		saving->ns = estimate_plus(saving->ns, saved);
		priced = true;
	}
	saving->lower_bound &= !may_be_less;
	if (!priced && saving->unknown.count)
		saving->ns = (struct estimate){ NAN, NAN, NAN };
	return err;
}

static int add_saving(struct result *result, const char *options, const struct machine_facts *after,
		      enum event event)
{
	const struct account *now = breakdown_find(result, event);
	struct saving *saving;
	struct account then;
	int err;

	if (!now)
		return 0;
	saving = list_push(result->savings);
	if (!saving)
		return -ENOMEM;
	saving->options = options;
	saving->event = events[event].name;
	err = breakdown_suppose(result, after, event, &then) ?: subtract(now, &then, saving);
	codec_free(&account_shape, &then);
	return err;
}

/* The caller frees `after`, even after a failure. */
static int reboot(const struct machine_facts *machine, const char *options,
		  struct machine_facts *after)
{
	return codec_copy(&machine_facts_shape, after, machine) ?:
		       reboot_with(options, machine, after);
}

int savings_build(struct result *result)
{
	text_list choices;
	int err = reboot_choices(&result->machine, &choices);

	list_for_each(saving, result->savings)
		codec_free(&saving_shape, saving);
	result->savings.count = 0;
	for (size_t i = 0; !err && i < choices.count; i++) {
		struct machine_facts after;

		err = reboot(&result->machine, choices.items[i], &after);
		for (enum event event = 0; !err && event < EVENT_COUNT; event++)
			err = add_saving(result, choices.items[i], &after, event);
		codec_free(&machine_facts_shape, &after);
	}
	free(choices.items);
	return err;
}

bool savings_read(const struct machine_facts *machine, const char *id)
{
	text_list choices;
	bool reads = false;
	int err = reboot_choices(machine, &choices);

	for (size_t i = 0; !err && !reads && i < choices.count; i++) {
		struct machine_facts after;

		err = reboot(machine, choices.items[i], &after);
		reads = !err && breakdown_reads(&after, id);
		codec_free(&machine_facts_shape, &after);
	}
	free(choices.items);
	return reads;
}
