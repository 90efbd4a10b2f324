// SPDX-License-Identifier: GPL-2.0-only
/* The first thing to run on new hardware: each probe once, then whether the figures can be true. */
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "cmd/command.h"
#include "cmd/measure.h"
#include "engine/round.h"
#include "model/checks.h"
#include "module/check.h"
#include "output/table.h"

#define NAME_COLUMNS 38

/* What the checks of model/checks.h look at, and the ioctls that are not probes. */
static const char *const timed[] = {
	"syscall.getppid",    "switch.process", "fault.minor",	   "seq.verw",
	"seq.bhb_clear",      "seq.rsb_fill",	"kernel.seq.verw", "kernel.native.*",
	"kernel.spec_ctrl.*", "kernel.cr3.*",	"kernel.path.*",   "kernel.entry*",
	"kernel.exit*",
};

static const enum selftest_outcome outcomes[] = {
	[CHECK_PASSED] = SELFTEST_OK,
	[CHECK_FAILED] = SELFTEST_FAILED,
	[CHECK_SKIPPED] = SELFTEST_SKIPPED,
};

static struct run_request request = RUN_REQUEST_DEFAULTS;
static const char *output_path;
static bool json;

struct tally {
	struct result *result;
	unsigned int counts[CHECK_SKIPPED + 1];
	bool module_tested;
};

static FILE *log_stream(void)
{
	return json ? stderr : stdout;
}

/* Before it runs: if the machine stops, the last line names the cause. */
static void announce(const char *name)
{
	fprintf(log_stream(), "%-*s ", NAME_COLUMNS, name);
	fflush(log_stream());
}

static int record(struct tally *tally, const struct check *check)
{
	struct selftest_line line = { .name = keep(check->name),
				      .outcome = outcomes[check->outcome],
				      .detail = check->detail };
	const char *outcome = selftest_outcome_names[line.outcome];

	if (!*check->detail) {
		fprintf(log_stream(), "%s\n", outcome);
	} else if (NAME_COLUMNS + strlen(outcome) + strlen(" : ") + strlen(check->detail) <=
		   terminal_columns()) {
		fprintf(log_stream(), "%s: %s\n", outcome, check->detail);
	} else {
		fprintf(log_stream(), "%s:\n", outcome);
		print_wrapped(log_stream(), "", 4, "%s", check->detail);
	}
	tally->counts[check->outcome]++;
	return list_add(tally->result->selftest, line);
}

static int record_line(struct tally *tally, const char *name, enum check_outcome outcome,
		       const char *detail)
{
	struct check check = { .name = name, .outcome = outcome, .detail = keep(detail) };

	announce(name);
	return record(tally, &check);
}

static int check_probes(int fd, struct tally *tally)
{
	int err = 0;

	for (unsigned int index = 0; !err && !interrupted(); index++) {
		struct spectoll_probe probe;
		struct check check = { .name = probe.name };

		err = module_probe_at(fd, index, &probe);
		if (err)
			return err == -ENOENT ? 0 : err;
		announce(check.name);
		module_check_probe(fd, &probe, &check);
		err = record(tally, &check);
	}
	return err;
}

static int check_holds(const struct machine *machine, struct tally *tally)
{
	int sibling = topology_find_peer(machine->topology, (int)request.cpu, PLACE_SIBLING);
	int err = 0;

	if (sibling < 0)
		return record_line(tally, "hold", CHECK_SKIPPED, failure());
	for (int ibrs = 0; ibrs <= 1 && !err; ibrs++) {
		struct check check = { .name = ibrs ? "hold.ibrs_set" : "hold.ibrs_clear" };

		announce(check.name);
		module_check_hold(sibling, ibrs, &check);
		err = record(tally, &check);
	}
	return err;
}

static int check_module(const struct machine *machine, struct tally *tally)
{
	int fd = module_open();
	int err;

	if (fd < 0)
		return fd == -EPROTO ? fd : record_line(tally, "module", CHECK_SKIPPED, failure());
	err = cpu_pin((int)request.cpu);
	err = err ?: check_probes(fd, tally);
	err = err ?: check_holds(machine, tally);
	tally->module_tested = !err && !interrupted();
	close(fd);
	return err;
}

static int check_figures(const struct machine *machine, struct result *result, struct tally *tally)
{
	struct check checks[MAX_CHECKS];
	size_t count;
	int err = 0;

	request.patterns = timed;
	request.pattern_count = sizeof(timed) / sizeof(timed[0]);
	/* An emulator's times would be thrown away unchecked. */
	if (!machine->facts.emulated && !tally->counts[CHECK_FAILED] && !interrupted())
		err = measure_and_explain(&request, machine, result);
	for (size_t i = 0; i < result->row_count && !err; i++) {
		const struct row *row = &result->rows[i];

		if (row->status == ROW_FAILED)
			err = record_line(tally, row->id, CHECK_FAILED, row->reason.text);
	}
	count = checks_run(result, checks);
	for (size_t i = 0; i < count && !err; i++)
		err = record_line(tally, checks[i].name, checks[i].outcome, checks[i].detail);
	return err;
}

static int conclude(const struct tally *tally, const struct result *result)
{
	int err = json ? result_print_json(result, stdout) : 0;

	fprintf(log_stream(), "\n%u ok, %u failed, %u skipped%s\n", tally->counts[CHECK_PASSED],
		tally->counts[CHECK_FAILED], tally->counts[CHECK_SKIPPED],
		tally->module_tested ? "" : "; the module was not tested");
	if (!err && output_path)
		err = result_save(result, output_path);
	if (err)
		return err;
	if (tally->counts[CHECK_FAILED])
		return fail(EIO, "the self-test failed; do not trust this machine's figures");
	return tally->module_tested && !interrupted() ? EXIT_FINE : EXIT_UNDECIDED;
}

static int test(const struct machine *machine)
{
	struct result result;
	struct tally tally = { .result = &result };
	int err = result_init(&result, "selftest", &machine->facts);

	if (err)
		return err;
	interrupt_catch();
	err = check_module(machine, &tally);
	err = err ?: check_figures(machine, &result, &tally);
	err = err ?: conclude(&tally, &result);
	result_free(&result);
	return err;
}

static int selftest(int count, char **operands)
{
	struct machine machine;
	int err = output_path ? file_check_writable(output_path) : 0;

	(void)count;
	(void)operands;
	err = err ?: engine_read_machine(&machine);
	if (err)
		return err;
	if (request.cpu < 0)
		request.cpu = topology_default_cpu(machine.topology);
	err = topology_check_cpu(machine.topology, (int)request.cpu) ?: test(&machine);
	machine_free(&machine);
	return err;
}

static const struct option_spec options[] = {
	{ "cpu", 0, "N", "Test on this CPU", .integer = &request.cpu, .max = MAX_CPU_NUMBER },
	{ "budget", 0, "SECONDS", "Time for the figures that are checked",
	  .real = &request.budget_seconds, .min = 0.001, .max = 86400 },
	{ "output", 'o', "FILE", "Save the result as JSON", .text = &output_path },
	{ "json", 0, NULL, "Print JSON, and nothing else", .flag = &json },
	{ 0 },
};

static const struct command selftest_command = {
	.name = "selftest",
	.synopsis = "[OPTION...]",
	.summary = "Run each probe once, and check registers and plausibility",
	.examples = "sudo spectoll selftest -o selftest.json",
	.exit_fine = "The module was tested, and nothing failed",
	.exit_undecided = "The module could not be tested",
	.options = options,
	.run = selftest,
};
COMMAND(selftest_command)
