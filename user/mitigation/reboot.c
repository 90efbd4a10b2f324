// SPDX-License-Identifier: GPL-2.0-only
/*
 * A row's own options turn it off. What else they do follows the *_select_mitigation() and
 * *_update_mitigation() functions of arch/x86/kernel/cpu/bugs.c.
 */
#include <stdlib.h>
#include <string.h>

#include "mitigation/conditions.h"
#include "mitigation/mitigation.h"
#include "mitigation/reboot.h"
#include "mitigation/words.h"

#define STUFF "retbleed=stuff"
#define SAFE_RET SRSO "=safe-ret"

/* NULL makes it unknown. */
static void set(struct machine_facts *machine, const char *key, const char *value)
{
	struct scalar scalar = { value ? SCALAR_TEXT : SCALAR_NULL, 0, value };

	if (same(value, YES) || same(value, NO))
		scalar = (struct scalar){ SCALAR_BOOL, same(value, YES), NULL };
	list_for_each(item, machine->mitigations) {
		if (same(item->name, key))
			item->value = scalar;
	}
}

static void turn_off(struct machine_facts *machine, const char *key)
{
	const char *modes = key_row(key)->modes;

	set(machine, key, modes ? keep(first_word(modes).text) : NO);
}

static bool has_all(const char *options, const char *wanted)
{
	for_each_word(option, wanted) {
		if (!has_word(options, option.text))
			return false;
	}
	return true;
}

static bool retbleed_untrains(const struct machine_facts *machine)
{
	return facts_says(machine, "retbleed", "untrained return thunk");
}

static bool retbleed_forces_stibp(const struct machine_facts *machine)
{
	return mitigation_is_on("stibp", machine) &&
	       (retbleed_untrains(machine) || facts_says(machine, "retbleed", "IBPB"));
}

/* Call depth tracking came with Linux 6.2. */
static bool can_stuff(const struct machine_facts *machine)
{
	return mitigation_is_on("ibrs", machine) && facts_says(machine, "retbleed", "IBRS") &&
	       machine->kernel && strverscmp(machine->kernel, "6.2") >= 0;
}

static int offer(text_list *choices, const char *options)
{
	list_for_each(choice, *choices) {
		if (same(*choice, options))
			return 0;
	}
	return options ? list_add(*choices, options) : 0;
}

int reboot_choices(const struct machine_facts *machine, text_list *choices)
{
	const struct mitigation *row;
	int err = 0;

	*choices = (text_list){ 0 };
	for (size_t i = 0; !err && (row = mitigation_at(i)); i++) {
		if (row->kind != COST_ELSEWHERE && mitigation_is_on(row->name, machine) &&
		    !mitigation_is_bypassed(row, machine))
			err = offer(choices, mitigation_off_options(row, machine));
	}
	if (!err && retbleed_forces_stibp(machine))
		err = offer(choices, "retbleed=off");
	if (!err && can_stuff(machine))
		err = offer(choices, has_word(machine->cmdline, "spectre_v2=ibrs") ?
					     "spectre_v2=retpoline " STUFF :
					     STUFF);
	if (!err && facts_says(machine, SRSO, "IBPB") && !facts_says(machine, "retbleed", "IBPB"))
		err = offer(choices, SAFE_RET);
	return err ?: offer(choices, ALL_OFF);
}

static void drop_spectre_v2(const struct machine_facts *before, struct machine_facts *after)
{
	for_each_word(key, V2 " rsb_fill ibpb stibp bhi bhi_vm pbrsb its_thunk call_depth")
		turn_off(after, key.text);
	if (return_thunk_is_its(before))
		turn_off(after, "return_thunk");
}

static void swap_ibrs_for_retpolines(const struct machine_facts *before,
				     struct machine_facts *after)
{
	set(after, "spectre_v2", "retpoline");
	turn_off(after, "its_thunk");
	/* Retpolines also stop BHI, except where RRSBA is on, which only parts with eIBRS have. */
	if (mitigation_is_on("bhi", before))
		set(after, "bhi", facts_has_flag(before, "ibrs_enhanced") ? NULL : "retpoline");
}

int reboot_with(const char *options, const struct machine_facts *before,
		struct machine_facts *after)
{
	bool all = has_word(options, ALL_OFF), srso_off = has_word(options, SRSO "=off");
	const struct mitigation *row;

	for (size_t i = 0; (row = mitigation_at(i)); i++) {
		const char *own = mitigation_off_options(row, before);

		if (all ? row->off || row->asked_by :
			  own && has_all(options, own) &&
				    mitigation_state(row, before) != MITIGATION_OFF)
			turn_off(after, mitigation_key(row));
	}
	if (all)
		return 0;
	if (has_word(options, "spectre_v2=off"))
		drop_spectre_v2(before, after);
	else if (mitigation_is_on("ibrs", before) &&
		 (!mitigation_is_on("ibrs", after) || has_word(options, STUFF)))
		swap_ibrs_for_retpolines(before, after);
	if (has_word(options, STUFF)) {
		set(after, "call_depth", YES);
		turn_off(after, "return_thunk");
	}
	if (has_word(options, "pti=off") && mitigation_is_on("swapgs", before) &&
	    has_word(before->bugs, "swapgs"))
		set(after, "swapgs_user", YES);
	if (has_word(options, SAFE_RET)) {
		turn_off(after, "entry_ibpb");
		set(after, "safe_ret", YES);
		set(after, "untrain_ret", YES);
	}
	if (has_word(options, "retbleed=off")) {
		/* The CPU or the command line may want it on all the same. */
		if (retbleed_forces_stibp(before))
			set(after, "stibp", NULL);
	} else if (srso_off && retbleed_untrains(before)) {
		set(after, "return_thunk", YES);
		set(after, "untrain_ret", YES);
	}
	/* This text is how barrier_is_sbpb() tells that each IBPB has become an SBPB. */
	return srso_off ? texts_set(&after->vulnerabilities, SRSO, "Vulnerable") : 0;
}
