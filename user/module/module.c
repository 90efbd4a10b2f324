// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "machine/cpus.h"
#include "machine/root.h"
#include "result/machine.h"
#include "module/advice.h"
#include "module/module.h"

static void *const walk_base = (void *)SPECTOLL_WALK_BASE;

static int check_version(int fd)
{
	int version = ioctl(fd, SPECTOLL_IOC_VERSION, 0);

	if (version < 0)
		return fail(EPROTO,
			    "%s does not tell its version (%s); load the spectoll.ko that "
			    "came with this program",
			    SPECTOLL_DEVICE, strerror(errno));
	if (version >> 16 != SPECTOLL_ABI_MAJOR)
		return fail(EPROTO,
			    "the loaded module has version %d.%d, and this program knows "
			    "only %d.x; rmmod spectoll, and load the one that came with it",
			    version >> 16, version & 0xffff, SPECTOLL_ABI_MAJOR);
	return 0;
}

int module_open(void)
{
	char path[PATH_MAX];
	int fd = open(root_path(path, SPECTOLL_DEVICE), O_RDONLY | O_CLOEXEC);
	int err;

	if (fd < 0)
		return module_explain_absence(errno);
	err = check_version(fd);
	if (err)
		close(fd);
	return err ?: fd;
}

int module_available(void)
{
	int fd = module_open();

	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

int module_read_state(int fd, struct spectoll_state *state)
{
	*state = (struct spectoll_state){ .size = sizeof(*state) };
	if (ioctl(fd, SPECTOLL_IOC_STATE, state))
		return fail_errno("cannot read the module's state");
	return 0;
}

static int read_features(int fd, struct module_facts *module)
{
	for (unsigned int index = 0;; index++) {
		struct spectoll_feature feature = { .size = sizeof(feature), .index = index };

		if (ioctl(fd, SPECTOLL_IOC_FEATURE, &feature))
			return errno == ENOENT ? 0 : fail_errno("cannot read the kernel's flags");
		if (list_add(module->flags,
			     (typeof(*module->flags.items)){ keep(feature.name), feature.enabled }))
			return -ENOMEM;
	}
}

static int describe(int fd, struct module_facts *module)
{
	int version = ioctl(fd, SPECTOLL_IOC_VERSION, 0);
	struct spectoll_state state;
	int err = module_read_state(fd, &state);

	if (err)
		return err;
	module->version = keepf("%d.%d", version >> 16, version & 0xffff);
	if (state.status & SPECTOLL_STATUS_SPEC_CTRL)
		module->spec_ctrl = keepf("0x%llx", state.spec_ctrl);
	module->pcid = state.cr4 & MODULE_CR4_PCIDE;
	module->allow_weaken = state.status & SPECTOLL_STATUS_ALLOW_WEAKEN;
	module->window_us = state.window_us;
	module->longest_window_ns = (long)state.longest_window_ns;
	return read_features(fd, module);
}

int module_state(struct machine_facts *machine)
{
	int fd = module_open();
	int err;

	if (fd < 0)
		return fd;
	machine->module = codec_new(&module_facts_shape);
	err = machine->module ? describe(fd, machine->module) : -ENOMEM;
	close(fd);
	if (err && machine->module) {
		codec_free(&module_facts_shape, machine->module);
		free(machine->module);
		machine->module = NULL;
	}
	return err;
}

int module_probe_at(int fd, unsigned int index, struct spectoll_probe *probe)
{
	*probe = (struct spectoll_probe){ .size = sizeof(*probe), .index = index };
	if (ioctl(fd, SPECTOLL_IOC_PROBE, probe))
		return fail_errno("cannot list the module's probes");
	return 0;
}

static int no_such_probe(const char *name)
{
	return fail(EOPNOTSUPP, "the loaded module has no probe %s; load a newer spectoll.ko",
		    name);
}

int module_probe_available(const char *name)
{
	struct spectoll_probe probe;
	unsigned int index = 0;
	int fd = module_open();
	int err;

	if (fd < 0)
		return fd;
	do
		err = module_probe_at(fd, index++, &probe);
	while (!err && strcmp(probe.name, name) != 0);
	close(fd);

	if (err)
		return err == -ENOENT ? no_such_probe(name) : err;
	return *probe.reason ? fail(EOPNOTSUPP, "%s", probe.reason) : 0;
}

/* Turns errno and the module's reason, if it gave one, into the failure. */
static int request_failed(const char *what, const char *reason)
{
	if (!*reason)
		return fail_errno("the module cannot run %s", what);
	/* Too slow is a refusal like any other: the row is skipped, and nothing is wrong. */
	return fail(errno == ETIME ? EOPNOTSUPP : errno, "%s", reason);
}

int module_sample(int fd, const struct module_request *wanted, struct spectoll_sample *sample)
{
	struct spectoll_request request = {
		.size = sizeof(request),
		.flags = wanted->flags,
		.samples = (uintptr_t)sample,
		.sample_size = sizeof(*sample),
		.sample_count = 1,
		.max_ops = MIN(wanted->max_ops, SPECTOLL_MAX_OPS),
		.walk_pages = wanted->walk_pages,
	};

	*sample = (struct spectoll_sample){ 0 };
	snprintf(request.name, sizeof(request.name), "%s", wanted->probe);
	if (!ioctl(fd, SPECTOLL_IOC_SAMPLE, &request))
		return 0;
	if (errno == ENOENT)
		return no_such_probe(wanted->probe);
	return request_failed(wanted->probe, request.reason);
}

int module_place_walk(void *start, size_t bytes)
{
	void *const base = walk_base;
	/* A hint first, since moving there would replace whatever it holds. */
	void *room =
		mmap(base, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int err = 0;

	if (room == MAP_FAILED)
		return fail(EOPNOTSUPP, "no address space for the walk (%s); raise ulimit -v",
			    strerror(errno));
	if (room != base)
		err = fail(EOPNOTSUPP, "something else is mapped at %p, where the module walks",
			   base);
	else if (mremap(start, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, base) != base)
		err = fail(EOPNOTSUPP,
			   "this kernel cannot move these pages to where the module "
			   "walks (%s); allow transparent huge pages",
			   strerror(errno));
	if (err)
		munmap(room, bytes);
	return err;
}

void module_touch_walk(size_t bytes)
{
	for (size_t offset = 0; offset < bytes; offset += SPECTOLL_WALK_PAGE_SIZE)
		((volatile char *)walk_base)[offset] = 1;
}

void module_unmap_walk(size_t bytes)
{
	munmap(walk_base, bytes);
}

/* The module holds only a CPU in the caller's mask, and a round is pinned: widen it for a moment.
 */
int module_hold_start(int fd, int cpu, bool ibrs, uint64_t *window_tsc_ticks)
{
	cpu_set_t pinned[CPU_NUMBER_LIMIT / CPU_SETSIZE], wider[CPU_NUMBER_LIMIT / CPU_SETSIZE];
	/* Loading the module with allow_weaken=1 is the consent; no hold feeds the breakdown. */
	struct spectoll_hold hold = {
		.size = sizeof(hold),
		.flags = SPECTOLL_REQUEST_WEAKEN | (ibrs ? SPECTOLL_HOLD_IBRS : 0),
		.cpu = cpu,
		.duration_ms = SPECTOLL_MAX_HOLD_MS,
	};
	int err = 0;

	if (sched_getaffinity(0, sizeof(pinned), pinned))
		return fail_errno("cannot tell which CPUs this process may use");
	memcpy(wider, pinned, sizeof(wider));
	CPU_SET_S(cpu, sizeof(wider), wider);
	if (sched_setaffinity(0, sizeof(wider), wider))
		return fail_errno("cannot add CPU %d to this process's CPUs", cpu);

	if (ioctl(fd, SPECTOLL_IOC_HOLD_START, &hold)) {
		err = request_failed("the hold", hold.reason);
		failure_set("cannot hold CPU %d: %s", cpu, failure());
	}
	if (sched_setaffinity(0, sizeof(pinned), pinned) && !err)
		err = fail_errno("cannot go back to this round's CPU");
	*window_tsc_ticks = hold.window_tsc_ticks;
	return err;
}

int module_hold_covers(int fd, uint64_t from_tsc, uint64_t to_tsc, bool *inside)
{
	struct spectoll_span span = { .size = sizeof(span),
				      .from_tsc = from_tsc,
				      .to_tsc = to_tsc };

	*inside = false;
	if (ioctl(fd, SPECTOLL_IOC_HOLD_SPAN, &span))
		return errno == ENODEV ? fail(ENODEV, "the held CPU went offline") :
					 fail_errno("the module no longer holds the other CPU");
	*inside = span.inside;
	if (!span.inside && !span.holding)
		return fail(ETIMEDOUT, "a hold lasts %d s at most; ask for fewer batches",
			    SPECTOLL_MAX_HOLD_MS / 1000);
	return 0;
}
