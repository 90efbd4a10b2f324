// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <string.h>

#include "cmd/command.h"
#include "cmd/deliver.h"
#include "engine/engine.h"
#include "engine/plan.h"
#include "output/listing.h"
#include "output/terminal.h"

static struct run_request request = RUN_REQUEST_DEFAULTS;
static struct delivery delivery;
static bool ids_only;

static bool is_wanted(const struct bench *bench)
{
	return !request.pattern_count ||
	       patterns_match(request.patterns, request.pattern_count, bench);
}

static struct entry with_verdict(struct entry entry, int err)
{
	entry.available = !err;
	entry.for_other_kernels = err == -ENOSYS;
	entry.reason = err ? keep(failure()) : NULL;
	return entry;
}

static int fill(struct listing *listing, const struct machine *machine, int cpu)
{
	struct bench_context context;
	const struct bench *bench;
	const struct arm *arm;
	int err = 0;

	for (size_t i = 0; !err && (bench = bench_at(i)); i++) {
		struct entry entry = {
			.id = bench->id,
			.per = bench->per,
			.summary = bench->summary,
			.in_default_run = FLAG(!(bench->flags & BENCH_EXTRA)),
			.control = bench->control,
			.curve = bench->curve.name,
		};

		if (!is_wanted(bench))
			continue;
		entry = with_verdict(entry, plan_place(&request, machine, cpu, bench, &context));
		err = list_add(listing->benchmarks, entry);
	}
	for (size_t i = 0; !err && (arm = arm_at(i)); i++) {
		struct entry entry = {
			.name = arm->name,
			.summary = arm->summary,
			.changes_system = FLAG(arm->enter_system != NULL),
		};

		err = list_add(listing->arms, with_verdict(entry, arm_check(arm, machine)));
	}
	return err;
}

static void print_text(const void *listing, FILE *out)
{
	listing_print(listing, request.pattern_count > 0, out);
}

static int print_ids(void)
{
	const struct bench *bench;

	for (size_t i = 0; (bench = bench_at(i)); i++) {
		if (is_wanted(bench))
			puts(bench->id);
	}
	return EXIT_FINE;
}

static int list(int count, char **operands)
{
	struct listing listing = { 0 };
	struct machine machine;
	int cpu, err;

	request.patterns = (const char *const *)operands;
	request.pattern_count = count;
	if (ids_only && (delivery.json || delivery.path))
		return fail(EINVAL, "--ids prints plain lines; leave it out to get JSON");
	err = delivery_check(&delivery) ?: patterns_check(request.patterns, count);
	if (err || ids_only)
		return err ?: print_ids();
	err = engine_read_machine(&machine);
	if (err)
		return err;
	cpu = plan_cpu(&request, &machine);
	err = cpu < 0 ? cpu : fill(&listing, &machine, cpu);
	err = err ?: deliver_record(&delivery, &listing_shape, &listing, print_text);
	codec_free(&listing_shape, &listing);
	machine_free(&machine);
	return err;
}

static const struct command list_command = {
	.name = "list",
	.synopsis = "[GLOB...] [OPTION...]",
	.summary = "List the benchmarks and arms, and why any cannot run here",
	.options =
		(const struct option_spec[]){
			{ "cpu", 0, "N", "As if measuring on this CPU", .integer = &request.cpu,
			  .max = MAX_CPU_NUMBER },
			{ "ids", 0, NULL, "Print only the benchmarks' ids", .flag = &ids_only },
			VERBOSE_OPTION("List every benchmark, not only the families"),
			JSON_OPTIONS(delivery),
			{ 0 },
		},
	.examples = "spectoll list\n"
		    "spectoll list seq 'pipe.*'",
	.max_operands = -1,
	.run = list,
};
COMMAND(list_command)
