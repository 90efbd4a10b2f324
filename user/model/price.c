// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "model/price.h"

/* Two rows count as taken at one clock if their clocks are this close. */
#define CLOCK_TOLERANCE 0.03
/* On one CPU, real programs pay about a fifth more or less for a thunk than their average. */
#define PROGRAMS_DIFFER 1.2

struct estimate estimate_less(struct estimate a, struct estimate b)
{
	double value = a.value - b.value;

	return (struct estimate){ value, value - hypot(a.value - a.low, b.high - b.value),
				  value + hypot(a.high - a.value, b.value - b.low) };
}

struct estimate estimate_plus(struct estimate a, struct estimate b)
{
	return (struct estimate){ a.value + b.value, a.low + b.low, a.high + b.high };
}

struct estimate estimate_between(double value, double one_end, double other_end)
{
	return (struct estimate){ value, fmin(value, fmin(one_end, other_end)),
				  fmax(value, fmax(one_end, other_end)) };
}

struct estimate estimate_times(struct estimate a, double factor)
{
	return (struct estimate){ a.value * factor, a.low * factor, a.high * factor };
}

bool estimate_is_zero(struct estimate a)
{
	return a.low == 0 && a.high == 0;
}

bool price_is_known(const struct price *price)
{
	return !isnan(price->ns.value);
}

static bool needs_module(const char *id)
{
	return !strncmp(id, "kernel.", strlen("kernel."));
}

static double core_ghz(const struct row *row)
{
	return isnan(row->core_ghz) && row->time.low > 0 ? row->cycles.value / row->time.value :
							   row->core_ghz;
}

static struct price explain_missing(const struct result *result, const char *id,
				    const struct row *row)
{
	bool no_module = needs_module(id) && !result->machine.module;
	const char *why = row ? row->reason.text : NULL;

	if (row && row->status == ROW_FAILED)
		return price_none(REASON_FAILED, "%s failed: %s", id,
				  why ?: "no reason was recorded");
	if (why && row->reason.code == REASON_NEEDS_MODULE)
		return price_none(REASON_NEEDS_MODULE, "%s", why);
	if (no_module)
		return price_none(REASON_NEEDS_MODULE, "needs the module: %s",
				  why ?: "load spectoll.ko, and add 'kernel.*' to the run");
	if (why)
		return price_none(row->reason.code, "%s: %s", id, why);
	return price_none(REASON_NOT_MEASURED, "not measured: add %s to the run", id);
}

static struct price price_of_row(const struct price_book *book, const char *id)
{
	const struct row *row = result_find_row(book->result, id, book->arm);
	double ghz, total_ghz = core_ghz(book->total);
	struct price price;

	if (!row || !row_has_value(row))
		return explain_missing(book->result, id, row);
	if (strcmp(row->unit, "ns") != 0)
		return price_none(REASON_OTHER, "%s is in %s, not in ns", id, row->unit);
	price = (struct price){
		.ns = row->time,
		.basis = needs_module(id) ? BASIS_MODULE : BASIS_RING3,
		.rows = { row },
		.disturbed = row->status == ROW_DISTURBED,
	};
	ghz = core_ghz(row);
	if (result_is_emulated(book->result) || !(ghz > 0 && total_ghz > 0) ||
	    fabs(ghz / total_ghz - 1) <= CLOCK_TOLERANCE)
		return price;
	if (!row->follows_core_clock)
		return price_none(REASON_OTHER_CLOCK,
				  "%s ran at %.2f GHz and the total at %.2f GHz: fix the clock "
				  "(performance governor, no turbo)",
				  id, ghz, total_ghz);
	price.ns = estimate_times(row->time, ghz / total_ghz);
	price.rescaled = true;
	return price;
}

/* Three trees that happen to agree do not show that all code does. */
static void widen_to_programs(struct price *price)
{
	double span = PROGRAMS_DIFFER * PROGRAMS_DIFFER;

	price->least =
		fmin(price->least, fmax(price->ns.value / PROGRAMS_DIFFER, price->most / span));
	price->most = fmax(price->most, price->least * span);
}

static void widen_by_trees(const struct price_book *book, const char *id, struct price *price)
{
	static const char *const ends[] = { "light", "heavy" };
	size_t row_count = 1;

	price->in_trees = true;
	price->least = fmin(price->ns.value, price->ns.low);
	price->most = fmax(price->ns.value, price->ns.high);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		struct price end = price_of_row(book, keepf("%s.%s", id, ends[i]));

		if (!price_is_known(&end))
			continue;
		price->least = fmin(price->least, end.ns.value);
		price->most = fmax(price->most, end.ns.value);
		price->rows[row_count++] = end.rows[0];
		price->disturbed |= end.disturbed;
	}
	widen_to_programs(price);
}

struct price price_of_source(const struct price_book *book, const struct source *source)
{
	struct price price = price_of_row(book, source->id);

	if (price_is_known(&price) && source->in_trees)
		widen_by_trees(book, source->id, &price);
	if (price_is_known(&price) && source->less) {
		struct price less = price_of_row(book, source->less);

		if (!price_is_known(&less))
			return less;
		price.ns = estimate_less(price.ns, less.ns);
		price.rows[1] = less.rows[0];
		price.disturbed |= less.disturbed;
		price.rescaled |= less.rescaled;
	}
	if (price_is_known(&price)) {
		price.ns = estimate_times(price.ns, 1.0 / (source->covers ?: 1));
		price.method = source->marginal ? METHOD_MARGINAL : METHOD_ALONE;
		price.omits = source->omits;
	}
	return price;
}

struct price price_of_primitive(const struct price_book *book, const struct mitigation *mitigation,
				bool allow_marginal)
{
	struct price missing = price_none(REASON_UNAVAILABLE, "no benchmark times it");
	bool active = mitigation_state(mitigation, &book->result->machine) == MITIGATION_ON;
	bool explained = false, has_trees = false;

	for (const struct source *source = mitigation->sources;
	     source < mitigation->sources + MAX_SOURCES; source++) {
		struct price price;
		bool tried;

		if (!source_applies(source, book->machine) || (source->only_active && !active) ||
		    (source->marginal && !allow_marginal))
			continue;
		price = price_of_source(book, source);
		if (price_is_known(&price))
			return price;
		/* The last source asks least of the user, but one that was tried knows why. */
		tried = result_find_row(book->result, source->id, book->arm);
		if (!has_trees && (tried || !explained || !needs_module(source->id)))
			missing = price;
		explained |= tried;
		has_trees |= source->in_trees;
	}
	return missing;
}

struct price price_of_toggle(const struct price_book *book, const char *arm)
{
	const struct row *row = result_find_row(book->result, book->total->id, arm);
	const struct row *base = result_find_row(book->result, book->total->id, "default");

	if (!row)
		return price_none(REASON_NOT_MEASURED,
				  "off until a task asks: add --arm %s to the run", arm);
	if (!row_has_value(row))
		return price_none(REASON_ARM_NO_FIGURE, "arm %s: %s", arm,
				  row->reason.text ?: "no figure");
	if (isnan(row->versus_default.difference.low))
		return price_none(REASON_ARM_NO_FIGURE,
				  "arm %s: too few quiet rounds pair with the default arm's; raise "
				  "--budget, or stop other work",
				  arm);
	return (struct price){
		.ns = row->versus_default.difference,
		.basis = BASIS_TOGGLE,
		.method = METHOD_MARGINAL,
		.rows = { row },
		.disturbed =
			row->status == ROW_DISTURBED || (base && base->status == ROW_DISTURBED),
	};
}
