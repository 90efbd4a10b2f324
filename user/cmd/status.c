// SPDX-License-Identifier: GPL-2.0-only
/* spectoll status: the mitigations in force, here or on a machine that someone pasted. */
#include "cmd/command.h"
#include "cmd/deliver.h"
#include "engine/engine.h"
#include "engine/plan.h"
#include "machine/idle_sibling.h"
#include "machine/noise.h"
#include "machine/paste/paste.h"
#include "model/changes.h"
#include "model/inventory.h"
#include "output/status.h"
#include "output/terminal.h"

static const char *paste_path, *against_path;
static struct delivery delivery;
static bool all;

/* Whole families share a reason, so the ids are grouped by it. */
static int add_unavailable(unavailable_list *groups, const char *id)
{
	struct unavailable *added;

	list_for_each(group, *groups) {
		if (same(group->reason, failure()))
			return list_add(group->ids, id);
	}
	added = list_push(*groups);
	if (!added)
		return -ENOMEM;
	added->reason = keep(failure());
	return list_add(added->ids, id);
}

static int find_measurable(const struct machine *machine, struct measurable *found)
{
	const struct run_request request = RUN_REQUEST_DEFAULTS;
	int cpu = topology_default_cpu(machine->topology), err = 0;
	struct bench_context context;
	const struct bench *bench;
	const struct arm *arm;

	for (; !err && (bench = bench_at(found->benchmarks)); found->benchmarks++) {
		if (plan_place(&request, machine, cpu, bench, &context))
			err = add_unavailable(&found->unavailable, bench->id);
		else
			found->available++;
	}
	for (size_t i = 0; !err && (arm = arm_at(i)); i++)
		err = arm_check(arm, machine) ?
			      add_unavailable(&found->unavailable_arms, arm->name) :
			      list_add(found->arms, arm->name);
	return err;
}

static int read_this_machine(struct status *status)
{
	struct machine machine;
	int err = engine_read_machine(&machine);

	if (err)
		return err;
	status->idle_sibling = idle_sibling_assess(&machine.facts, machine.topology);
	status->measurable = codec_new(&measurable_shape);
	err = status->measurable ? find_measurable(&machine, status->measurable) : -ENOMEM;
	err = err ?: noise_find(&machine, status);
	err = err ?: codec_copy(&machine_facts_shape, &status->machine, &machine.facts);
	machine_free(&machine);
	return err;
}

static int read_paste(struct status *status)
{
	int err = paste_load(paste_path, &status->machine, &status->warnings);

	status->from = paste_path;
	status->idle_sibling = idle_sibling_assess(&status->machine, NULL);
	return err;
}

static void name_warnings(text_list *warnings, size_t first, const char *path)
{
	for (size_t i = first; i < warnings->count; i++)
		warnings->items[i] = keepf("%s: %s", path, warnings->items[i]);
}

static int compare_boots(struct status *status)
{
	size_t own = status->warnings.count;
	struct machine_facts before;
	int err;

	status->against = against_path;
	name_warnings(&status->warnings, 0, paste_path);
	codec_init(&machine_facts_shape, &before);
	err = paste_load(against_path, &before, &status->warnings) ?: changes_find(&before, status);
	name_warnings(&status->warnings, own, against_path);
	codec_free(&machine_facts_shape, &before);
	return err;
}

static void print_text(const void *status, FILE *out)
{
	status_print(status, all, out);
}

static int run_status(int count, char **operands)
{
	struct status status;
	int err;

	(void)count;
	(void)operands;
	if (same(paste_path, "-") && same(against_path, "-"))
		return fail(EINVAL, "only one of --from and --against can read standard input");
	codec_init(&status_shape, &status);
	err = delivery_check(&delivery);
	if (!err)
		err = paste_path ? read_paste(&status) : read_this_machine(&status);
	if (!err && against_path)
		err = compare_boots(&status);
	err = err ?: inventory_build(&status);
	err = err ?: deliver_record(&delivery, &status_shape, &status, print_text);
	codec_free(&status_shape, &status);
	return err;
}

static const struct command status_command = {
	.name = "status",
	.synopsis = "[--from FILE] [--against FILE] [OPTION...]",
	.summary = "Show the mitigations in force, here or in a bug report",
	.examples = "spectoll status --verbose\n"
		    "spectoll status --from slow-dmesg.txt --against fast-dmesg.txt",
	.options =
		(const struct option_spec[]){
			{ "from", 0, "FILE",
			  "Read lscpu's output, sysfs files, a kernel log or a sosreport's folder; "
			  "- is stdin",
			  .text = &paste_path },
			{ "against", 0, "FILE", "Say what changed since the boot in this file",
			  .text = &against_path },
			VERBOSE_OPTION("Say what each runs, what cannot be measured, and why"),
			{ "all", 0, NULL, "Also describe the mitigations that are off",
			  .flag = &all },
			JSON_OPTIONS(delivery),
			{ 0 },
		},
	.run = run_status,
};
COMMAND(status_command)
