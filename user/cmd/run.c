// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/command.h"
#include "cmd/measure.h"
#include "cmd/runs.h"
#include "machine/knob.h"
#include "output/terminal.h"

static struct run_request request = RUN_REQUEST_DEFAULTS;
static struct string_list arm_names;
static const char *counts_path;
static bool allow_system_changes;

static int measure(const struct machine *machine, struct result *result)
{
	return use_counts(counts_path, result) ?: measure_and_explain(&request, machine, result);
}

static struct runs runs = { .measure = measure };

static int run(int count, char **operands)
{
	request.patterns = (const char *const *)operands;
	request.pattern_count = count;
	request.is_needed = model_reads;
	if (allow_system_changes)
		knobs_allow();
	return arms_select(arm_names.items, arm_names.count, &request.arms) ?: runs_make(&runs);
}

static const struct option_spec options[] = {
	{ "all", 0, NULL, "Run every benchmark, not only the default ones", .flag = &request.all },
	REQUEST_OPTIONS(request),
	{ "peer-cpu", 0, "N", "Run a workload's other side on this sibling or core",
	  .integer = &request.peer_cpu, .max = MAX_CPU_NUMBER },
	{ "size", 0, "BYTES", "Size of a pipe's messages (512)", .integer = &request.message_bytes,
	  .min = 1, .max = MAX_MESSAGE_BYTES },
	{ "arm", 0, "ARM", "Also measure under this arm; may be repeated", .list = &arm_names },
	{ "allow-system-changes", 0, NULL, "Let arms and benchmarks change the system, and undo it",
	  .flag = &allow_system_changes },
	{ "counters", 0, NULL, "Count instructions, misses and more in a separate pass",
	  .flag = &request.counters },
	{ "seed", 0, "N", "Shuffle as an earlier run did", .integer = &request.seed,
	  .max = INT32_MAX },
	COUNTS_OPTION(counts_path),
	RUNS_OPTIONS(runs),
	VERBOSE_OPTION("Also print how each figure of the answer was made"),
	{ 0 },
};

static const struct command run_command = {
	.name = "run",
	.synopsis = "[GLOB...] [OPTION...]",
	.summary = "Measure, and print what each mitigation costs",
	.examples = "spectoll run 'syscall.*' --arm seccomp -o syscalls.json\n"
		    "spectoll run --runs 3 -o before",
	.exit_undecided = "nothing could be measured",
	.options = options,
	.max_operands = -1,
	.run = run,
};
COMMAND(run_command)
