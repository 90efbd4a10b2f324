/* SPDX-License-Identifier: GPL-2.0-only */
/* What a result's rows say that one primitive costs, or why they cannot say. */
#ifndef SPECTOLL_MODEL_PRICE_H
#define SPECTOLL_MODEL_PRICE_H

#include <math.h>

#include "mitigation/mitigation.h"
#include "result/result.h"

/* Where the rows are looked up, and the total whose clock they must share. */
struct price_book {
	const struct result *result;
	const struct machine_facts *machine; /* the result's, or that of another boot */
	const char *arm;
	const struct row *total;
};

struct price {
	struct estimate ns; /* NAN throughout if there is no figure */
	bool in_trees; /* and not in a hot loop */
	double least, most; /* in any of the trees */
	const char *omits; /* its source's */
	enum basis basis;
	enum method method;
	const struct row *rows[3];
	bool disturbed;
	bool rescaled; /* taken at another core clock, and carried over in cycles */
	struct reason reason; /* why there is no figure */
};

#define price_none(code, ...) \
	((struct price){ .ns = { NAN, NAN, NAN }, .reason = reason_of(code, __VA_ARGS__) })

struct price price_of_source(const struct price_book *book, const struct source *source);
/* From the best of a mitigation's sources that has a figure. */
struct price price_of_primitive(const struct price_book *book, const struct mitigation *mitigation,
				bool allow_marginal);
/* What an arm adds to the total's benchmark, from their paired rounds. */
struct price price_of_toggle(const struct price_book *book, const char *arm);

bool price_is_known(const struct price *price);

/* Of independent figures: the distances to the interval's ends add in quadrature. */
struct estimate estimate_less(struct estimate a, struct estimate b);
/* The ends add in full, as those of ranges must. */
struct estimate estimate_plus(struct estimate a, struct estimate b);
/* The ends may come in either order, and are widened to hold the value. */
struct estimate estimate_between(double value, double one_end, double other_end);
struct estimate estimate_times(struct estimate a, double factor);
/* A middle of zero is not enough: most kernels make no indirect call in getppid, but some do. */
bool estimate_is_zero(struct estimate a);

#endif
