/* SPDX-License-Identifier: GPL-2.0-only */
/* The difference between two small samples' means, and how far it can be trusted. */
#ifndef SPECTOLL_STATS_CONTRAST_H
#define SPECTOLL_STATS_CONTRAST_H

#include <stdbool.h>
#include <stddef.h>

/* With fewer degrees of freedom, t is so wide that a second run would see less than one alone. */
#define ENOUGH_FREEDOM 4.0

struct stats_group {
	size_t count; /* one or more */
	double mean;
	double variance; /* seen between the members; unused for a single one */
	double known_variance; /* of a member, from its own interval */
	double assumed_variance; /* of a member beyond that, for when there are too few to see it */
};

/* A variance, with the degrees of freedom of its estimate. */
struct stats_spread {
	double variance, freedom;
};

enum stats_source {
	STATS_OWN,
	STATS_NOISE,
	STATS_ASSUMED,
	STATS_SOURCES,
};

/* What stands in for the groups' own spread where they are too small to show it. */
struct stats_fallback {
	struct stats_spread noise; /* between other members; under two degrees of freedom, unused */
	double allowances[STATS_SOURCES]; /* added to a margin that rests on each */
	bool alike; /* both groups have one spread, so the larger shows it for the smaller */
};

struct stats_contrast {
	double difference; /* after less before */
	double margin; /* half the interval's width */
	enum stats_source source; /* of the variance behind the margin */
	struct stats_spread spread; /* of one member, from that source */
};

/* A two-sided interval that misses with probability `risk`. */
struct stats_contrast stats_contrast(const struct stats_group *before,
				     const struct stats_group *after, double risk,
				     const struct stats_fallback *fallback);
/* Half the width of such an interval, for a difference with this variance. */
double stats_margin(struct stats_spread spread, double risk);

#endif
