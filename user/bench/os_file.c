// SPDX-License-Identifier: GPL-2.0-only
/* Reading, writing and mapping a file that lives in memory, so that no disk comes into it. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "bench/os.h"
#include "bench/region.h"
#include "bench/shortage.h"
#include "bench/stopwatch.h"

static struct {
	int fd;
	size_t bytes;
	struct region buffer;
} file;

/* Both ways lead to tmpfs. The second is for kernels older than memfd_create(). */
static int open_nameless(void)
{
	char path[] = "/dev/shm/spectoll-XXXXXX";
	int fd = syscall(SYS_memfd_create, "spectoll", 0);

	if (fd < 0 && errno == ENOSYS) {
		fd = mkstemp(path);
		if (fd >= 0)
			unlink(path);
	}
	return fd < 0 ? fail_errno("cannot make a file in memory") : fd;
}

/* A short write sets no errno, so go on until one says why. */
static int fill_file(void)
{
	signal(SIGXFSZ, SIG_IGN);
	for (size_t done = 0; done < file.bytes;) {
		ssize_t wrote = write(file.fd, file.buffer.start, file.bytes - done);

		if (wrote <= 0)
			return fail_errno("cannot fill a file of %zu KiB", file.bytes / KIB);
		done += wrote;
	}
	return 0;
}

static void close_file(struct bench_context *context)
{
	(void)context;
	if (file.fd >= 0)
		close(file.fd);
	region_unmap(&file.buffer);
}

static int make_file(struct bench_context *context)
{
	int err = region_map(&file.buffer, context->bench->param, false);

	if (err)
		return err;
	file.bytes = context->bench->param;
	file.fd = open_nameless();
	err = file.fd < 0 ? file.fd : fill_file();
	if (err)
		close_file(context);
	return skip_if_short(err);
}

static int loop_read(struct bench_context *context, uint64_t ops)
{
	(void)context;
	for (; ops; ops--) {
		if (pread(file.fd, file.buffer.start, file.bytes, 0) != (ssize_t)file.bytes)
			return fail_errno("cannot read the file");
	}
	return 0;
}

static int loop_write(struct bench_context *context, uint64_t ops)
{
	(void)context;
	for (; ops; ops--) {
		if (pwrite(file.fd, file.buffer.start, file.bytes, 0) != (ssize_t)file.bytes)
			return fail_errno("cannot write the file");
	}
	return 0;
}

static inline char *map_file(int flags)
{
	return mmap(NULL, file.bytes, PROT_READ, MAP_SHARED | flags, file.fd, 0);
}

static int cannot_map(void)
{
	return skip_if_short(fail_errno("cannot map the file"));
}

/* Populated, or the size would make no difference. */
static int sample_mmap(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	(void)context;
	for (; ops; ops--) {
		char *pages = TIMED(sample, map_file(MAP_POPULATE));

		if (pages == MAP_FAILED)
			return cannot_map();
		munmap(pages, file.bytes);
	}
	return 0;
}

static int sample_munmap(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	(void)context;
	for (; ops; ops--) {
		char *pages = map_file(MAP_POPULATE);

		if (pages == MAP_FAILED)
			return cannot_map();
		if (TIMED(sample, munmap(pages, file.bytes)))
			return fail_errno("cannot unmap the file");
	}
	return 0;
}

/* In the middle, where a large mapping has neighbours on both sides for the kernel to map too. */
static int sample_fault(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	(void)context;
	for (; ops; ops--) {
		char *pages = map_file(0);

		if (pages == MAP_FAILED)
			return cannot_map();
		TIMED(sample, *(volatile char *)(pages + file.bytes / 2) + 0);
		munmap(pages, file.bytes);
	}
	return 0;
}

static int sample_stopwatch(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	(void)context;
	for (; ops; ops--)
		TIMED(sample, 0);
	return 0;
}

#define ON_FILE(name, per, text, ...)                                                          \
	OS_BENCH(name ".small", per, text " 4 KiB of a file in memory", OS_SMALL(4 * KIB),     \
		 .setup = make_file, .teardown = close_file, __VA_ARGS__),                     \
		OS_BENCH(name ".large", per, text " 1 MiB of a file in memory", OS_LARGE(MIB), \
			 .setup = make_file, .teardown = close_file, __VA_ARGS__)

static const struct bench file_calls[] = {
	ON_FILE("read", "call", "Reading", .syscalls_per_op = 1, .loop = loop_read),
	ON_FILE("write", "call", "Overwriting", .syscalls_per_op = 1, .loop = loop_write),
	ON_FILE("mmap", "call", "Mapping and populating", .syscalls_per_op = 1,
		.sample = sample_mmap),
	ON_FILE("munmap", "call", "Unmapping", .syscalls_per_op = 1, .sample = sample_munmap),
	ON_FILE("fault", "fault", "The first read in a mapping of", .sample = sample_fault),
	{
		.id = "os.control",
		.per = "nothing",
		.summary = "The family's control: its stopwatch around nothing",
		.spread = 0.5,
		.flags = BENCH_EXTRA | BENCH_FLOOR,
		.sample = sample_stopwatch,
	},
};
BENCHES(file_calls)
