// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "mitigation/conditions.h"
#include "mitigation/mitigation.h"
#include "model/counts.h"
#include "stats/stats.h"

/* A hand-over is a write and a read. */
#define HANDOVER_SYSCALLS 2

/* ITS thunks the branches in the lower half of a cache line, which each build places anew. */
static const struct estimate its_share = { 0.5, 0.35, 0.65 };

/* Function returns and indirect branches, for each of Debian's kernels. */
static const struct reference {
	double syscall[BRANCHES], handover[BRANCHES], schedule[BRANCHES], fault[BRANCHES];
} references[] = {
#define KERNEL(release, ...) { __VA_ARGS__ },
#include "model/reference_counts.inc"
#undef KERNEL
};

/* The events, and then the part of a switch that is under schedule(). */
#define UNDER_SCHEDULE EVENT_COUNT

static struct estimate reference_range(enum event event, enum branch branch)
{
	double counts[ARRAY_SIZE(references)];

	for (size_t i = 0; i < ARRAY_SIZE(references); i++) {
		const double *by_event[] = {
			[EVENT_SYSCALL] = references[i].syscall,
			[EVENT_PROCESS_SWITCH] = references[i].handover,
			[EVENT_PAGE_FAULT] = references[i].fault,
			[UNDER_SCHEDULE] = references[i].schedule,
		};

		counts[i] = by_event[event][branch];
	}
	stats_sort(counts, ARRAY_SIZE(counts));
	return (struct estimate){ stats_median(counts, ARRAY_SIZE(counts)), counts[0],
				  counts[ARRAY_SIZE(counts) - 1] };
}

static struct count exactly(double branches, enum count_basis basis)
{
	return (struct count){ { branches, branches, branches }, basis };
}

double returns_of_mitigations(const struct machine_facts *machine, enum event event,
			      double syscalls, double indirect_branches)
{
	const struct mitigation *mitigation;
	double returns = 0;

	for (size_t i = 0; (mitigation = mitigation_at(i)); i++) {
		double runs = mitigation->kind == COST_PER_BRANCH ? indirect_branches : 0;

		if (!mitigation->returns || mitigation_is_bypassed(mitigation, machine) ||
		    mitigation_state(mitigation, machine) != MITIGATION_ON)
			continue;
		if (event != UNDER_SCHEDULE)
			runs += mitigation->counts[event];
		if (event == EVENT_PROCESS_SWITCH)
			runs += mitigation->counts[EVENT_SYSCALL] *
				(syscalls > 0 ? syscalls : HANDOVER_SYSCALLS);
		returns += runs * mitigation->returns;
	}
	return returns;
}

static const struct branch_counts *census_of(const struct result *result, enum event event)
{
	if (!result->counts)
		return NULL;
	list_for_each(item, result->counts->operations) {
		if (same(item->name,
			 event == UNDER_SCHEDULE ? COUNTS_SCHEDULE : events[event].total))
			return &item->value;
	}
	return NULL;
}

static struct count count_without_pmu(const struct result *result, enum event event,
				      enum branch branch)
{
	const struct branch_counts *census = census_of(result, event);
	double counted = NAN;

	if (census)
		counted = branch == BRANCH_RETURN ? census->function_returns :
						    census->indirect_branches;
	if (isnan(counted))
		return (struct count){ reference_range(event, branch), COUNT_REFERENCE };
	return exactly(counted, COUNT_CENSUS);
}

static struct count count_all(const struct result *result, enum event event, enum branch branch)
{
	const struct machine_facts *machine = &result->machine;
	const struct row *row = event == UNDER_SCHEDULE ?
					NULL :
					result_find_row(result, events[event].total, "default");
	struct count indirect = count_without_pmu(result, event, BRANCH_INDIRECT);
	double returns;

	if (!row)
		return count_without_pmu(result, event, branch);
	/* The CPU counts a retpoline as a call and a return, and as no indirect branch. */
	if (row->kernel_indirect_branches >= 0 &&
	    mitigation_state(mitigation_find("retpoline"), machine) == MITIGATION_OFF)
		indirect = exactly(row->kernel_indirect_branches, COUNT_PMU);
	if (branch == BRANCH_INDIRECT)
		return indirect;
	returns = row->kernel_returns - returns_of_mitigations(machine, event, row->syscalls_per_op,
							       indirect.branches.value);
	return returns > 0 ? exactly(returns, COUNT_PMU) : count_without_pmu(result, event, branch);
}

struct count counts_of_event(const struct result *result, enum event event, enum branch branch,
			     bool its)
{
	const struct branch_counts *census = census_of(result, event);
	struct count count = count_all(result, event, branch);
	double thunked = NAN;

	if (!its)
		return count;
	if (census)
		thunked = branch == BRANCH_RETURN ? census->thunked_returns :
						    census->thunked_indirect_branches;
	if (!isnan(thunked))
		return exactly(thunked, COUNT_CENSUS);
	count.branches.value *= its_share.value;
	count.branches.low *= its_share.low;
	count.branches.high *= its_share.high;
	return count;
}

struct count counts_under_schedule(const struct result *result, enum branch branch, bool its)
{
	return counts_of_event(result, UNDER_SCHEDULE, branch, its);
}

bool counts_are_its(const struct mitigation *mitigation, const struct machine_facts *machine)
{
	return mitigation->only_lower_half && mitigation->only_lower_half(machine);
}

static int take_counts(struct counts_record *record, const struct census *census,
		       const struct census_operation *operation, enum event event)
{
	const struct machine_facts *machine = &census->machine;
	struct branch_counts counts = operation->schedule_counts;

	if (event != UNDER_SCHEDULE)
		counts = isnan(operation->mean_counts.returns) ? operation->counts :
								 operation->mean_counts;
	if (isnan(counts.function_returns))
		counts.function_returns =
			counts.returns - returns_of_mitigations(machine, event,
								operation->syscalls_per_op,
								fmax(counts.indirect_branches, 0));
	if (isnan(counts.function_returns))
		return 0;
	if (counts.function_returns < 0)
		return fail(EINVAL, "%s has fewer returns than its mitigations alone execute",
			    operation->id);
	if (!return_thunk_is_its(machine))
		counts.thunked_returns = NAN;
	if (!uses_its_thunks(machine))
		counts.thunked_indirect_branches = NAN;
	counts.kept = (struct kept){ 0 };
	return list_add(
		record->operations,
		(typeof(*record->operations.items)){
			event == UNDER_SCHEDULE ? COUNTS_SCHEDULE : operation->id, counts });
}

int counts_take(struct result *result, const struct census *census, const char *path)
{
	int err = 0;

	if (result->counts)
		codec_free(&counts_record_shape, result->counts);
	else
		result->counts = codec_new(&counts_record_shape);
	if (!result->counts)
		return -ENOMEM;
	result->counts->file = keep(path);
	result->counts->kernel = census->machine.kernel;
	for (enum event event = 0; event <= UNDER_SCHEDULE; event++) {
		const char *id =
			events[event == UNDER_SCHEDULE ? EVENT_PROCESS_SWITCH : event].total;

		list_for_each(operation, census->operations) {
			if (!err && same(operation->id, id) && !census_of(result, event))
				err = take_counts(result->counts, census, operation, event);
		}
	}
	if (!err && !result->counts->operations.count)
		return fail(EINVAL, "it counts the returns of none of %s, %s and %s",
			    events[EVENT_SYSCALL].total, events[EVENT_PROCESS_SWITCH].total,
			    events[EVENT_PAGE_FAULT].total);
	return err;
}

const char *counts_other_mitigations(const struct machine_facts *a, const struct machine_facts *b)
{
	const struct mitigation *mitigation;
	const char *names = NULL;

	for (size_t i = 0; (mitigation = mitigation_at(i)); i++) {
		enum mitigation_state in_a = mitigation_state(mitigation, a);
		enum mitigation_state in_b = mitigation_state(mitigation, b);

		if (mitigation->kind != COST_ELSEWHERE && in_a != MITIGATION_UNKNOWN &&
		    in_b != MITIGATION_UNKNOWN &&
		    (in_a == MITIGATION_ON) != (in_b == MITIGATION_ON))
			names = names ? keepf("%s, %s", names, mitigation->name) : mitigation->name;
	}
	return names;
}
