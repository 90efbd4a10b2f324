// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "module/check.h"

#define CR3_PCID_MASK 0xfffULL
#define CR3_USER_TABLE (1ULL << 12)

static int check_restored(const char *name, const struct spectoll_register *value)
{
	if (value->after != value->before)
		return fail(EIO, "%s was %#llx, and came back as %#llx", name, value->before,
			    value->after);
	return 0;
}

static int check_private_table(const struct spectoll_sample *sample, bool pcid)
{
	const struct spectoll_register *cr3 = &sample->cr3;

	if ((cr3->during & ~CR3_PCID_MASK) == (cr3->before & ~CR3_PCID_MASK))
		return fail(EIO, "CR3 never left the live table");
	if (cr3->during & CR3_USER_TABLE)
		return fail(EIO, "CR3 was %#llx, which an NMI would take for a user table",
			    cr3->during);
	if ((cr3->during & CR3_PCID_MASK) != (pcid ? SPECTOLL_PRIVATE_PCID : 0))
		return fail(EIO, "CR3 was %#llx, under a PCID that is not ours", cr3->during);
	if (pcid && sample->pcid_flushes != 2)
		return fail(EIO, "the borrowed PCID was flushed %u times, not twice",
			    sample->pcid_flushes);
	return 0;
}

static int check_sample(const struct spectoll_probe *probe, const struct spectoll_sample *sample,
			const struct spectoll_state *state)
{
	int err = check_restored("SPEC_CTRL", &sample->spec_ctrl);

	err = err ?: check_restored("CR3", &sample->cr3);
	if (err)
		return err;
	if (sample->flags & SPECTOLL_SAMPLE_WEAKENED)
		return fail(EIO, "it cleared a protection without being asked to");
	if (!sample->ops)
		return fail(EIO, "it did no operation");
	if (!(probe->traits & SPECTOLL_TRAIT_WALKS) && sample->tsc_ticks > sample->window_tsc_ticks)
		return fail(EIO, "it took %llu ticks in a window of %llu, so the TSC is unsteady",
			    sample->tsc_ticks, sample->window_tsc_ticks);
	if (probe->traits & SPECTOLL_TRAIT_PRIVATE_TABLE)
		return check_private_table(sample, state->cr4 & MODULE_CR4_PCIDE);
	if (sample->cr3.during != sample->cr3.before)
		return fail(EIO, "CR3 left the live table");
	return 0;
}

static int sample_one_page(int fd, struct module_request *request, struct spectoll_sample *sample)
{
	void *page = mmap(NULL, SPECTOLL_WALK_PAGE_SIZE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	int err;

	if (page == MAP_FAILED)
		return fail_errno("cannot map a page");
	err = module_place_walk(page, SPECTOLL_WALK_PAGE_SIZE);
	if (err) {
		munmap(page, SPECTOLL_WALK_PAGE_SIZE);
		return err;
	}
	request->walk_pages = 1;
	err = module_sample(fd, request, sample);
	module_unmap_walk(SPECTOLL_WALK_PAGE_SIZE);
	return err;
}

static int run_probe(int fd, const struct spectoll_probe *probe, struct spectoll_sample *sample)
{
	struct module_request request = { .probe = probe->name, .max_ops = 1 };
	struct spectoll_state before, after;
	int err = module_read_state(fd, &before);

	if (err)
		return err;
	if (probe->traits & SPECTOLL_TRAIT_WALKS)
		err = sample_one_page(fd, &request, sample);
	else
		err = module_sample(fd, &request, sample);
	err = err ?: module_read_state(fd, &after);
	if (err)
		return err;
	/* Seen from outside the window, too. CR3 may rightly get another PCID in between. */
	if (after.spec_ctrl != before.spec_ctrl)
		return fail(EIO, "SPEC_CTRL was %#llx before the request, and is %#llx after it",
			    before.spec_ctrl, after.spec_ctrl);
	return check_sample(probe, sample, &before);
}

static void conclude(int err, const char *success, struct check *check)
{
	check->outcome = !err ? CHECK_PASSED : err == -EOPNOTSUPP ? CHECK_SKIPPED : CHECK_FAILED;
	check->detail = keep(err ? failure() : success);
}

void module_check_probe(int fd, const struct spectoll_probe *probe, struct check *check)
{
	struct spectoll_sample sample = { 0 };
	const struct spectoll_register *msr = &sample.spec_ctrl;
	char success[128] = "";
	int err = run_probe(fd, probe, &sample), used = 0;

	if (msr->during != msr->before)
		used = snprintf(success, sizeof(success), "SPEC_CTRL 0x%llx, 0x%llx and back%s",
				msr->before, msr->during, sample.cr3_writes ? "; " : "");
	if (sample.cr3_writes)
		snprintf(success + used, sizeof(success) - used, "CR3 as found after %u write%s",
			 sample.cr3_writes, sample.cr3_writes == 1 ? "" : "s");
	conclude(err, success, check);
}

/* The module verifies each held window as it does any other, and the first one is waited for. */
void module_check_hold(int cpu, bool ibrs, struct check *check)
{
	uint64_t window_ticks;
	int fd = module_open();

	conclude(fd < 0 ? fd : module_hold_start(fd, cpu, ibrs, &window_ticks), "", check);
	if (fd >= 0)
		close(fd);
}
