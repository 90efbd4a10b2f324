/* SPDX-License-Identifier: GPL-2.0-only */
/* One figure, followed through the runs of both sides, and the verdict on it. */
#ifndef SPECTOLL_MODEL_COMPARE_SERIES_H
#define SPECTOLL_MODEL_COMPARE_SERIES_H

#include "result/comparison.h"

/* The standard deviation between runs in one boot, as a fraction. `make bench` measures it. */
#define RUN_SPREAD 0.005
/* What a reboot alone may move a figure by. An assumption: nothing has measured it. */
#define BOOT_ALLOWANCE 0.02
#define DEFAULT_THRESHOLD 0.01

#define UNKNOWN_BOOT 0
#define FIRST_BOOT 1

struct origin {
	enum side side;
	size_t boot; /* a number for each boot id, shared by both sides */
};

struct run_sample {
	struct origin origin;
	double value;
	double error; /* its standard error, within the run */
	double scale; /* what allowances and the threshold are fractions of */
	bool disturbed;
};

struct series {
	LIST(struct run_sample) samples[SIDES];
};

struct criteria {
	double threshold, boot_allowance; /* fractions */
	size_t table_size; /* the verdicts that share the 5% risk of a false alarm */
	bool higher_is_better;
	bool is_part; /* of a total, which is the samples' scale; it has no ratio */
};

#define DEFAULT_CRITERIA \
	((struct criteria){ .threshold = DEFAULT_THRESHOLD, .boot_allowance = BOOT_ALLOWANCE })

struct judgement {
	struct shift shift;
	double detectable; /* the smallest change for the worse that would be called slower */
	bool cleared; /* the worst case is below the threshold */
	bool by_boot;
	size_t count[SIDES]; /* of runs, or of boots */
	size_t imprecise[SIDES]; /* runs left out, as their own intervals dwarf the others' */
	bool run_allowance, boot_allowance; /* whether each widened the interval */
};

/* A sample's error, from its 95% interval; 0 if it has none. */
double sample_error(struct estimate estimate);

int series_add(struct series *series, struct run_sample sample);
void series_free(struct series *series);
size_t series_count(const struct series *series, enum side side);
size_t series_quiet_count(const struct series *series, enum side side);

/* Leaves out a side's disturbed samples, unless it has no others. An empty side gives NANs. */
struct judgement series_judge(struct series *series, const struct criteria *criteria);

/* `limit` is the threshold, in the difference's unit. NANs are inconclusive. */
enum verdict verdict_of(struct estimate difference, double limit, bool higher_is_better);

#endif
