// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdlib.h>

#include "model/compare/trait.h"

/* Enough to show a mixture, and few enough that a thousand runs take linear time. */
#define MAX_VALUES 16

static bool is_number(const struct scalar *value)
{
	return value->kind == SCALAR_WHOLE || value->kind == SCALAR_REAL;
}

/* 1 and 1.0 are alike, as other writers of JSON take them to be. */
static bool alike(const struct scalar *a, const struct scalar *b, double tolerance)
{
	if (is_number(a) && is_number(b))
		return fabs(a->number - b->number) <=
		       tolerance * fmax(fabs(a->number), fabs(b->number));
	if (a->kind != b->kind)
		return false;
	return a->kind == SCALAR_BOOL ? a->number == b->number : same(a->text, b->text);
}

static bool holds(const struct trait *trait, enum side side, const struct scalar *value)
{
	list_for_each(known, trait->values[side]) {
		if (alike(known, value, trait->tolerance))
			return true;
	}
	return false;
}

int trait_add(struct trait *trait, enum side side, struct scalar value)
{
	if (value.kind == SCALAR_NULL || trait->values[side].count == MAX_VALUES ||
	    holds(trait, side, &value))
		return 0;
	value.text = keep(value.text);
	return list_add(trait->values[side], value);
}

int trait_add_text(struct trait *trait, enum side side, const char *text)
{
	return trait_add(trait, side, scalar_of_text(text));
}

void trait_free(struct trait *trait)
{
	for (enum side side = BEFORE; side < SIDES_AND_NOISE; side++)
		free(trait->values[side].items);
}

const char *trait_text(const struct trait *trait, enum side side)
{
	const struct scalar *first = trait->values[side].items;

	return first && first->kind == SCALAR_TEXT ? first->text : "";
}

struct scalar trait_value(const struct trait *trait, enum side side)
{
	const struct scalar *first = trait->values[side].items;

	if (trait_mixed(trait, side))
		return scalar_of_list(first, trait->values[side].count);
	return first ? *first : (struct scalar){ 0 };
}

bool trait_mixed(const struct trait *trait, enum side side)
{
	return trait->values[side].count > 1;
}

bool trait_differs(const struct trait *trait)
{
	for (enum side side = BEFORE; side < SIDES; side++) {
		list_for_each(value, trait->values[side]) {
			if (trait->values[!side].count && !holds(trait, !side, value))
				return true;
		}
	}
	return false;
}

bool trait_strays(const struct trait *trait)
{
	list_for_each(value, trait->values[NOISE]) {
		if (!holds(trait, BEFORE, value) && !holds(trait, AFTER, value))
			return trait->values[BEFORE].count || trait->values[AFTER].count;
	}
	return false;
}

bool trait_varies(const struct trait *trait)
{
	return trait_mixed(trait, BEFORE) || trait_mixed(trait, AFTER) || trait_differs(trait);
}
