// SPDX-License-Identifier: GPL-2.0-only
/*
 * A raw event means something else on another core, a hypervisor may filter it, and Skylake's has
 * an erratum (SKL091). So no list of models is kept: each event must pass a test instead.
 */
#include <linux/perf_event.h>
#include <math.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/x86/known_branches.h"
#include "machine/pmu.h"

#define TEST_TURNS 1000
#define TEST_TOLERANCE 0.01

/* ex_ret_near_ret and ex_ret_ind_brch_instr; BR_INST_RETIRED.NEAR_RETURN and .INDIRECT. */
static const struct pmu amd = { { [BRANCH_RETURN] = 0xc8, [BRANCH_INDIRECT] = 0xcc } };
static const struct pmu intel = { { [BRANCH_RETURN] = 0x08c4, [BRANCH_INDIRECT] = 0x80c4 } };

static int open_event(struct perf_event_attr attributes, pid_t pid, int cpu, unsigned long flags)
{
	attributes.size = sizeof(attributes);
	attributes.type = PERF_TYPE_RAW;
	attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attributes.pinned = 1;
	attributes.exclude_guest = 1;
	return syscall(SYS_perf_event_open, &attributes, pid, cpu, -1,
		       flags | PERF_FLAG_FD_CLOEXEC);
}

/* It stands still on a hybrid CPU's other cores, and scaling would be a guess. */
static double read_event(int fd)
{
	struct {
		uint64_t count, enabled_ns, running_ns;
	} got;

	if (read(fd, &got, sizeof(got)) != sizeof(got) || got.running_ns < 0.99 * got.enabled_ns)
		return NAN;
	return got.count;
}

/* By slope, which cancels the branches around the loop. */
static bool counts_rightly(uint64_t event, int each_turn)
{
	int fd = open_event((struct perf_event_attr){ .config = event, .exclude_kernel = 1 }, 0, -1,
			    0);
	double at[3];

	if (fd < 0)
		return false;
	for (int pass = 0; pass < 3; pass++) {
		known_branches((pass ?: 1) * TEST_TURNS);
		at[pass] = read_event(fd);
	}
	close(fd);
	return fabs((at[2] - 2 * at[1] + at[0]) / TEST_TURNS / each_turn - 1) <= TEST_TOLERANCE;
}

bool pmu_find(const struct machine_facts *machine, struct pmu *pmu)
{
	static const int each_turn[] = {
		[BRANCH_RETURN] = KNOWN_RETURNS,
		[BRANCH_INDIRECT] = KNOWN_INDIRECT_BRANCHES,
	};

	*pmu = facts_is_amd(machine) ? amd : intel;
	for (enum branch branch = 0; branch < BRANCHES; branch++) {
		if (!counts_rightly(pmu->events[branch], each_turn[branch]))
			pmu->events[branch] = 0;
	}
	return pmu->events[BRANCH_RETURN];
}

static void add(struct pmu_set *set, const struct pmu *pmu, struct perf_event_attr attributes,
		pid_t pid, int cpu, unsigned long flags)
{
	bool out_of_descriptors = false;

	attributes.exclude_user = 1;
	for (enum branch branch = 0; branch < BRANCHES; branch++) {
		int fd;

		attributes.config = pmu->events[branch];
		if (!attributes.config || set->failed[branch])
			continue;
		fd = open_event(attributes, pid, cpu, flags);
		/* A task that has gone, or a CPU that is offline, runs nothing. */
		if (fd < 0) {
			set->failed[branch] = errno != ESRCH && errno != ENODEV;
			out_of_descriptors |= errno == EMFILE;
		} else if (list_add(set->fds[branch], fd)) {
			set->failed[branch] = true;
			close(fd);
		}
	}
	/* One for each thread can use up the descriptors that the caller needs next. */
	if (set->failed[BRANCH_RETURN] || out_of_descriptors) {
		pmu_close(set);
		set->failed[BRANCH_RETURN] = set->failed[BRANCH_INDIRECT] = true;
	}
}

void pmu_add_task(struct pmu_set *set, const struct pmu *pmu, pid_t tid, bool from_exec)
{
	add(set, pmu,
	    (struct perf_event_attr){
		    .inherit = 1, .disabled = from_exec, .enable_on_exec = from_exec },
	    tid, -1, 0);
}

void pmu_add_cpu(struct pmu_set *set, const struct pmu *pmu, int cpu, int cgroup_fd)
{
	add(set, pmu, (struct perf_event_attr){ 0 }, cgroup_fd, cpu,
	    cgroup_fd < 0 ? 0 : PERF_FLAG_PID_CGROUP);
}

void pmu_read(const struct pmu_set *set, double counts[BRANCHES])
{
	for (enum branch branch = 0; branch < BRANCHES; branch++) {
		counts[branch] = set->failed[branch] || !set->fds[branch].count ? NAN : 0;
		list_for_each(fd, set->fds[branch])
			counts[branch] += read_event(*fd);
	}
}

void pmu_close(struct pmu_set *set)
{
	for (enum branch branch = 0; branch < BRANCHES; branch++) {
		list_for_each(fd, set->fds[branch])
			close(*fd);
		free(set->fds[branch].items);
	}
	*set = (struct pmu_set){ 0 };
}
