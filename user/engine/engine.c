// SPDX-License-Identifier: GPL-2.0-only
/* A run from end to end: plan, measure, and write down what happened. */
#include <math.h>
#include <string.h>

#include "arch/x86/asm.h"
#include "arch/x86/tsc.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/random.h"
#include "engine/engine.h"
#include "engine/schedule.h"
#include "machine/knob.h"
#include "mitigation/state.h"
#include "module/module.h"

int engine_read_machine(struct machine *machine)
{
	int err;

	if (!ARCH_IS_X86_64)
		return fail(EOPNOTSUPP, "measuring needs x86-64; on this machine you can use show, "
					"compare, rebuild and status --from");
	err = machine_read(machine);
	if (err)
		return err;
	err = module_state(&machine->facts);
	if (!err) {
		err = state_derive(&machine->facts);
	} else if (err != -EPROTO) {
		/* Each row that needs the module will give the reason. */
		err = 0;
	}
	if (err)
		machine_free(machine);
	return err;
}

static int describe_plateau(const struct plateau *plateau, struct run_record *run)
{
	struct plateau_record record = {
		.cpu = plateau->cpu,
		.nops_per_cycle = plateau->nops_per_cycle,
		.width = plateau->width ?: NAN,
		.core_ghz = tsc_ticks_per_ns() / plateau_ticks_per_cycle(plateau),
		.benchmark = plateau->owner,
		.arm = plateau->arm,
	};

	if (!plateau->owner)
		record.width_source = plateau->known_width ? "family" : "best_seen";
	return list_add(run->plateaus, record);
}

static int describe_run(const struct schedule *schedule, const struct machine *machine, long seed,
			const char *clocksource, struct result *result)
{
	const struct plan *plan = schedule->plan;
	double seconds = now_seconds() - schedule->started;
	time_t started = time(NULL) - (time_t)seconds;
	char date[32];
	int err = 0;

	strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%SZ", gmtime(&started));
	result->run = codec_new(&run_record_shape);
	if (!result->run)
		return -ENOMEM;
	*result->run = (struct run_record){
		.version = SPECTOLL_VERSION,
		.started = keep(date),
		.seconds = seconds,
		.cpu = plan->cpu,
		.core_type = keep(topology_core_type(machine->topology, plan->cpu)),
		.seed = seed,
		.budget_seconds = schedule->limits.budget_seconds,
		.message_bytes = schedule->request->message_bytes,
		.interrupted = interrupted(),
		.clocksource_after = *clocksource ? keep(clocksource) : NULL,
		.tsc_ghz = tsc_ticks_per_ns(),
	};
	for (size_t i = 0; i < plan->plateau_count && !err; i++)
		err = describe_plateau(plan->plateaus[i], result->run);
	return err;
}

static int add_rows(const struct plan *plan, struct result *result)
{
	int err = 0;

	for (size_t i = 0; i < plan->job_count && !err; i++) {
		size_t arm = i % plan->arm_count;

		err = job_add_row(&plan->jobs[i], arm ? &plan->jobs[i - arm] : NULL,
				  tsc_ticks_per_ns(), result);
	}
	return err;
}

/* The kernel drops the TSC when it finds that it drifts, and all our times come from it. */
static int spoil_rows(const char *before, const char *after, struct result *result)
{
	int err = result_warn(result, "the clock source changed from %s to %s during the run",
			      before, after);

	for (size_t i = 0; i < result->row_count && !err; i++) {
		if (row_has_value(&result->rows[i]))
			row_set_status(&result->rows[i], ROW_DISTURBED,
				       reason_of(REASON_CLOCK_SOURCE,
						 "the clock source changed from %s to %s", before,
						 after));
	}
	return err;
}

static int add_warnings(const struct machine *machine, struct result *result)
{
	int err = 0;

	if (!machine->facts.emulated && machine_has_flag(machine, "tsc") &&
	    !(machine_has_flag(machine, "constant_tsc") &&
	      machine_has_flag(machine, "nonstop_tsc")))
		err = result_warn(result,
				  "this CPU does not promise a steady TSC, so times may be off");
	if (!err && knobs_left_changed())
		err = result_warn(result, "another run has changed the system; if it was killed, "
					  "run 'spectoll restore'");
	return err;
}

static int measure(struct schedule *schedule, const struct machine *machine, struct result *result)
{
	long seed = schedule->request->seed >= 0 ? schedule->request->seed : (long)random_seed();
	char before[64], after[64];
	int err = 0;

	schedule->random = seed;
	pmu_find(&machine->facts, &schedule->pmu);
	machine_clocksource(before, sizeof(before));
	/* What was measured until then still stands. */
	if (schedule_run(schedule))
		err = result_warn(result, "the run ended early: %s", failure());
	machine_clocksource(after, sizeof(after));

	err = err				       ?:
		      add_rows(schedule->plan, result) ?:
		      describe_run(schedule, machine, seed, after, result);
	/* Early in a boot the kernel moves from its first calibration of the TSC to the final one.
	 */
	if (!err && strcmp(before, after) != 0 && strcmp(after, "tsc") != 0)
		err = spoil_rows(before, after, result);
	return err ?: add_warnings(machine, result);
}

int engine_run(const struct run_request *request, const struct machine *machine,
	       struct result *result)
{
	struct plan plan;
	struct schedule schedule = { .request = request, .plan = &plan, .started = now_seconds() };
	int err = plan_make(request, machine, &plan) ?: measure(&schedule, machine, result);

	plan_free(&plan);
	return err;
}
