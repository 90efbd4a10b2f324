// SPDX-License-Identifier: GPL-2.0-only
/* A minor page fault. */
#include <sys/mman.h>

#include "arch/x86/tsc.h"
#include "base/error.h"
#include "bench/bench.h"

#define PAGE_BYTES 4096
#define PAGES 256

static int map_pages(struct bench_context *context)
{
	context->state = mmap(NULL, PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (context->state == MAP_FAILED)
		return fail_errno("cannot map the pages");
	/* One fault must bring one page. This fails only on kernels that have no larger ones. */
	madvise(context->state, PAGES * PAGE_BYTES, MADV_NOHUGEPAGE);
	return 0;
}

static uint64_t touch(volatile const char *pages, uint64_t count)
{
	uint64_t start = tsc_read();

	for (uint64_t i = 0; i < count; i++)
		(void)pages[i * PAGE_BYTES];
	return tsc_read() - start;
}

/*
 * A read maps the shared zero page. A write would add allocating and clearing a page, which
 * wait for memory and hide the entry and exit.
 */
static int sample_faults(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	/* The last page stays, or the kernel might free the page table too. */
	if (madvise(context->state, ops * PAGE_BYTES, MADV_DONTNEED))
		return fail_errno("cannot drop the pages");
	sample->ops = ops;
	sample->tsc_ticks = touch(context->state, ops);
	/* Now that they are mapped, the same loop is the overhead. */
	sample->tsc_ticks -= touch(context->state, ops);
	return 0;
}

static void unmap_pages(struct bench_context *context)
{
	munmap(context->state, PAGES * PAGE_BYTES);
}

static const struct bench faults[] = {
	{
		.id = "fault.minor",
		.spread = 0.015,
		.per = "fault",
		.summary = "The first read of an anonymous page",
		.max_ops = PAGES - 1,
		.control = BENCH_USER_SPACE,
		.setup = map_pages,
		.sample = sample_faults,
		.teardown = unmap_pages,
	},
};
BENCHES(faults)
