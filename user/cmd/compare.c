// SPDX-License-Identifier: GPL-2.0-only
/* spectoll compare: did it change? */
#include <math.h>
#include <string.h>

#include "cmd/command.h"
#include "cmd/deliver.h"
#include "model/compare/compare.h"
#include "output/comparison.h"
#include "result/folder.h"

/* What `git bisect run` takes for "cannot tell" and for "stop". Our own 4 and 2 would mean bad. */
#define BISECT_SKIP 125
#define BISECT_ABORT 128

static double threshold_percent = NAN, allowance_percent = 100 * BOOT_ALLOWANCE;
static struct string_list only;
static struct delivery delivery;
static bool bisect, allow_emulated;

static const struct option_spec options[] = {
	{ "threshold", 0, "PERCENT", "The smallest change that matters (default 1)",
	  .real = &threshold_percent, .min = 0, .max = 1000 },
	{ "allowance", 0, "PERCENT", "What a reboot alone may change (default 2)",
	  .real = &allowance_percent, .min = 0, .max = 1000 },
	{ "only", 0, "GLOB", "Compare these benchmarks alone; may be repeated", .list = &only },
	{ "bisect", 0, NULL, "Exit for git bisect run: 0 good, 1 bad, 125 skip, 128 error",
	  .flag = &bisect },
	{ "allow-emulated", 0, NULL, "Give verdicts on emulated times, which mean nothing",
	  .flag = &allow_emulated },
	JSON_OPTIONS(delivery),
	{ 0 },
};

struct destination {
	struct comparer *comparer;
	enum side side;
};

static int add_result(const struct result *result, void *context)
{
	const struct destination *to = context;

	return comparer_add(to->comparer, to->side, result);
}

static int make_comparison(char **paths, struct comparison *comparison)
{
	struct comparer comparer = { 0 };
	struct compare_options *asked = &comparer.inquiry.options;
	int err = 0;

	asked->criteria.threshold =
		isnan(threshold_percent) ? DEFAULT_THRESHOLD : threshold_percent / 100;
	asked->criteria.boot_allowance = allowance_percent / 100;
	asked->patterns = only.items;
	asked->pattern_count = only.count;
	asked->allow_emulated = allow_emulated;
	for (enum side side = BEFORE; !err && side < SIDES; side++) {
		asked->paths[side] = paths[side];
		err = result_for_each(paths[side], add_result,
				      &(struct destination){ &comparer, side });
	}
	err = err ?: comparer_report(&comparer, comparison);
	comparer_free(&comparer);
	return err;
}

static int exit_code(const struct comparison *comparison)
{
	bool decided = false, cleared = comparison->comparisons.count;

	list_for_each(row, comparison->comparisons) {
		if (row->shift.verdict == VERDICT_SLOWER)
			return EXIT_SLOWER;
		decided |= row->shift.verdict != VERDICT_INCONCLUSIVE;
		cleared &= row->cleared;
	}
	if (bisect)
		return cleared ? EXIT_FINE : BISECT_SKIP;
	return decided ? EXIT_FINE : EXIT_UNDECIDED;
}

static void print_text(const void *comparison, FILE *out)
{
	int code = exit_code(comparison);

	comparison_print(comparison, out);
	if (bisect)
		fprintf(out, "\nBisect: %s\n",
			code == EXIT_FINE   ? "good" :
			code == EXIT_SLOWER ? "bad" :
					      "skip");
}

static int compare(int count, char **operands)
{
	struct comparison comparison = { 0 };
	int err;

	(void)count;
	if (bisect && (!only.count || isnan(threshold_percent)))
		return fail(EINVAL,
			    "--bisect needs --only, to name the benchmark, and --threshold, "
			    "at half the regression that you seek");
	err = delivery_check(&delivery) ?: make_comparison(operands, &comparison);
	err = err ?: deliver_record(&delivery, &comparison_shape, &comparison, print_text);
	err = err ?: exit_code(&comparison);
	codec_free(&comparison_shape, &comparison);
	return err;
}

/* The error may have stopped the parser before it came to --bisect, or to a short form of it. */
static int error_code(int argc, char **argv)
{
	for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
		size_t length = strcspn(argv[i], "=");

		if (length > strlen("--") && !strncmp(argv[i], "--bisect", length))
			return BISECT_ABORT;
	}
	return bisect ? BISECT_ABORT : EXIT_ERROR;
}

static const struct command compare_command = {
	.name = "compare",
	.synopsis = "BEFORE AFTER [OPTION...]",
	.summary = "Say what changed between two results, or two folders of them",
	.options = options,
	.min_operands = 2,
	.max_operands = 2,
	.error_code = error_code,
	.run = compare,
};
COMMAND(compare_command)
