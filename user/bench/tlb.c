// SPDX-License-Identifier: GPL-2.0-only
/*
 * What user code pays after a kernel crossing: a walk over its pages just after one, less the same
 * walk without. Both happen in one batch, on the same physical pages, so all else cancels.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/x86/loops.h"
#include "arch/x86/tsc.h"
#include "base/array.h"
#include "base/error.h"
#include "base/random.h"
#include "bench/bench.h"
#include "bench/region.h"
#include "bench/shortage.h"

/*
 * The largest TLBs hold this many pages. A longer cycle misses at every load, crossing or not, so a
 * part of it shows all that there is to refill: the caches of the page walk.
 */
#define TLB_PAGES 4096
#define PART_PAGES 512
#define LINE_BYTES 64
/* Past tlb_single_page_flush_ceiling (33 pages), the kernel flushes the whole address space. */
#define FLUSH_BYTES (64 * SMALL_PAGE_BYTES)

enum {
	CROSS_NOT,
	CROSS_SYSCALL,
	CROSS_FLUSHING,
	CROSS_MASK = 3,
	HUGE_PAGES = 4,
};

static struct {
	struct region pages, flushed;
	void *const *next;
	size_t loads;
} walk;

/* One line of each page, at a random offset, or all would fall in the same few cache sets. */
static void **line_of(size_t page)
{
	uint64_t state = page;

	return (void **)(walk.pages.start + page * SMALL_PAGE_BYTES +
			 random_next(&state) % (SMALL_PAGE_BYTES / LINE_BYTES) * LINE_BYTES);
}

/* A shuffled cycle of dependent loads: no prefetcher can follow it, and no two misses overlap. */
static int link_pages(size_t count)
{
	size_t *order = malloc(count * sizeof(*order));
	uint64_t seed = count;

	if (!order)
		return skip_if_short(fail_no_memory());
	for (size_t i = 0; i < count; i++)
		order[i] = i;
	random_shuffle(&seed, order, count);
	for (size_t i = 0; i < count; i++)
		*line_of(order[i]) = line_of(order[(i + 1) % count]);
	free(order);
	walk.next = line_of(0);
	walk.loads = count <= TLB_PAGES ? count : PART_PAGES;
	return 0;
}

static void unmap_pages(struct bench_context *context)
{
	(void)context;
	region_unmap(&walk.pages);
	region_unmap(&walk.flushed);
}

static int map_pages(struct bench_context *context)
{
	const struct bench *bench = context->bench;
	int err = region_map(&walk.flushed, FLUSH_BYTES, false);

	if (err)
		return err;
	err = region_map(&walk.pages, bench->curve.size, bench->param & HUGE_PAGES);
	if (err) {
		region_unmap(&walk.flushed);
		return err;
	}
	err = link_pages(bench->curve.size / SMALL_PAGE_BYTES);
	if (err)
		unmap_pages(context);
	return err;
}

/* One copy serves both sides of the difference, so that they share its alignment. */
static __attribute__((noinline)) uint64_t walk_ticks(void)
{
	void *const *next = walk.next;
	size_t left = walk.loads;
	uint64_t start = tsc_read(), end;

	next = x86_chase(next, left);
	end = tsc_read();
	walk.next = next;
	return end - start;
}

static int cross(uint64_t kind)
{
	if (kind == CROSS_SYSCALL)
		syscall(SYS_getppid);
	if (kind == CROSS_FLUSHING && (mprotect(walk.flushed.start, FLUSH_BYTES, PROT_NONE) ||
				       mprotect(walk.flushed.start, FLUSH_BYTES, PROT_READ)))
		return fail_errno("cannot change the pages' protection");
	return 0;
}

/* The first walk undoes the last crossing. One copy again, so that branches predict alike. */
static __attribute__((noinline)) int walk_after(uint64_t kind, uint64_t *ticks)
{
	int err;

	walk_ticks();
	err = cross(kind);
	*ticks = walk_ticks();
	return err;
}

/* A baseline on either side cancels the drift of caches that are still warming. */
static int sample_refill(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	const uint64_t kinds[] = { CROSS_NOT, context->bench->param & CROSS_MASK, CROSS_NOT };
	uint64_t ticks[ARRAY_SIZE(kinds)];

	walk_ticks();
	for (; sample->ops < ops; sample->ops++) {
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
			int err = walk_after(kinds[i], &ticks[i]);

			if (err)
				return err;
		}
		sample->tsc_ticks += ticks[1] - (ticks[0] + ticks[2]) / 2.0;
	}
	return 0;
}

#define POINT(series, kind, control_, text, label, bytes)                                          \
	{                                                                                          \
		.id = "tlb." series "." label,                                                     \
		.per = "refill",                                                                   \
		.summary = text,                                                                   \
		.flags = BENCH_EXTRA | BENCH_WALL_CLOCK | ((kind) & CROSS_MASK ? 0 : BENCH_FLOOR), \
		.spread = 0.1,                                                                     \
		.curve = { "tlb." series, "bytes", bytes },                                        \
		.control = control_,                                                               \
		.param = kind,                                                                     \
		.max_ops = MAX(TLB_PAGES * SMALL_PAGE_BYTES / (bytes), 1),                         \
		.setup = map_pages,                                                                \
		.sample = sample_refill,                                                           \
		.teardown = unmap_pages,                                                           \
	}
#define POINTS(label, bytes)                                                                       \
	POINT("small", CROSS_SYSCALL, "tlb.small_control." label,                                  \
	      "What a system call adds to a walk over small pages", label, bytes),                 \
		POINT("flushed", CROSS_FLUSHING, "tlb.small_control." label,                       \
		      "The same after a kernel entry that flushes the TLB", label, bytes),         \
		POINT("small_control", CROSS_NOT, NULL, "Their control: no system call", label,    \
		      bytes),                                                                      \
		POINT("huge", CROSS_SYSCALL | HUGE_PAGES, "tlb.huge_control." label,               \
		      "What a system call adds to a walk over huge pages", label, bytes),          \
		POINT("huge_control", CROSS_NOT | HUGE_PAGES, NULL, "Its control: no system call", \
		      label, bytes)

static const struct bench tlb_refills[] = {
	POINTS("4k", 4 * KIB),	   POINTS("16k", 16 * KIB), POINTS("64k", 64 * KIB),
	POINTS("256k", 256 * KIB), POINTS("1m", MIB),	    POINTS("4m", 4 * MIB),
	POINTS("16m", 16 * MIB),   POINTS("64m", 64 * MIB), POINTS("256m", 256 * MIB),
};
BENCHES(tlb_refills)
