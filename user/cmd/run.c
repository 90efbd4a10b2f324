// SPDX-License-Identifier: GPL-2.0-only
#include "base/interrupt.h"
#include "cmd/command.h"
#include "cmd/deliver.h"
#include "cmd/measure.h"
#include "engine/round.h"
#include "machine/knob.h"

static struct run_request request = RUN_REQUEST_DEFAULTS;
static struct delivery delivery;
static struct string_list arm_names;
static const char *label;
static bool allow_system_changes;

static int exit_code(const struct result *result)
{
	for (size_t i = 0; i < result->row_count; i++) {
		if (row_has_value(&result->rows[i]))
			return EXIT_FINE;
	}
	return EXIT_UNDECIDED;
}

static int measure(const struct machine *machine)
{
	struct result result;
	int err = result_init(&result, label, &machine->facts);

	if (err)
		return err;
	interrupt_catch();
	/* The last step fails if the system is still changed, which must not look like success. */
	err = measure_and_explain(&request, machine, &result) ?:
		      deliver(&delivery, &result)	      ?:
								knobs_restore();
	err = err ?: exit_code(&result);
	result_free(&result);
	return err;
}

static int run(int count, char **operands)
{
	struct machine machine;
	int err;

	request.patterns = (const char *const *)operands;
	request.pattern_count = count;
	if (allow_system_changes)
		knobs_allow();
	err = arms_select(arm_names.items, arm_names.count, &request.arms) ?:
		      delivery_check(&delivery)				   ?:
		      engine_read_machine(&machine);
	if (err)
		return err;
	err = measure(&machine);
	machine_free(&machine);
	return err;
}

static const struct option_spec options[] = {
	{ "all", 0, NULL, "Run every benchmark, not only the default ones", .flag = &request.all },
	{ "cpu", 0, "N", "Measure on this CPU", .integer = &request.cpu, .max = MAX_CPU_NUMBER },
	{ "peer-cpu", 0, "N", "Run a workload's other side on this sibling or core",
	  .integer = &request.peer_cpu, .max = MAX_CPU_NUMBER },
	{ "size", 0, "BYTES", "Size of a pipe's messages (512)", .integer = &request.message_bytes,
	  .min = 1, .max = MAX_MESSAGE_BYTES },
	{ "budget", 0, "SECONDS", "Time for the whole run", .real = &request.budget_seconds,
	  .min = 0.001, .max = 86400 },
	{ "rounds", 0, "N", "Take exactly this many rounds of each row", .integer = &request.rounds,
	  .min = 1, .max = MAX_ROUNDS },
	{ "batches", 0, "N", "Take exactly this many batches in each round",
	  .integer = &request.batches, .min = 1, .max = MAX_BATCHES },
	{ "arm", 0, "ARM", "Also measure under this arm; may be repeated", .list = &arm_names },
	{ "allow-system-changes", 0, NULL, "Let arms and benchmarks change the system, and undo it",
	  .flag = &allow_system_changes },
	{ "counters", 0, NULL, "Count instructions, misses and more in a separate pass",
	  .flag = &request.counters },
	{ "seed", 0, "N", "Shuffle as an earlier run did", .integer = &request.seed,
	  .max = INT32_MAX },
	{ "label", 0, "TEXT", "Name the result", .text = &label },
	DELIVERY_OPTIONS(delivery),
	{ 0 },
};

static const struct command run_command = {
	.name = "run",
	.synopsis = "[GLOB...] [OPTION...]",
	.summary = "Measure, and print what each mitigation costs",
	.options = options,
	.max_operands = -1,
	.run = run,
};
COMMAND(run_command)
