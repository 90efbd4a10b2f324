// SPDX-License-Identifier: GPL-2.0-only
/* Lets a simulation reach compare's verdict thousands of times without a process for each. */
#include "model/compare/judge.h"

const double run_spread = RUN_SPREAD;

int judge(const double *values, const size_t *boots, size_t before_count, size_t after_count,
	  double error, size_t table_size, struct estimate *change);

/* Takes BEFORE's runs, then AFTER's, and a relative standard error. Returns an enum verdict. */
int judge(const double *values, const size_t *boots, size_t before_count, size_t after_count,
	  double error, size_t table_size, struct estimate *change)
{
	struct criteria criteria = DEFAULT_CRITERIA;
	struct series series = { 0 };
	struct judgement judgement;

	for (size_t i = 0; i < before_count + after_count; i++)
		series_add(&series, (struct run_sample){
					    .origin = { .side = i < before_count ? BEFORE : AFTER,
							.run = i,
							.boot = boots[i] },
					    .value = values[i],
					    .error = error * values[i],
					    .scale = values[i] });
	criteria.table_size = table_size;
	series_sift(&series);
	judgement = series_judge(&series, &criteria);
	series_free(&series);
	*change = judgement.shift.change;
	return judgement.shift.verdict;
}
