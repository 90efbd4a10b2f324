// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/x86/caller.h"
#include "base/keep.h"
#include "bench/image.h"
#include "bench/region.h"
#include "bench/seq.h"
#include "bench/variant.h"
#include "result/row.h"

#define IMAGE_FD_VARIABLE "SPECTOLL_TRY_FD"
#define MAX_VARIANTS 256
#define HUNG_SECONDS 2
#define CANARY 0x0123456789abcdefULL

static struct image image;
static struct bench variants[MAX_VARIANTS];
static caller_loop *loop;
static caller_probe *probe;
static sigjmp_buf escape;

static void leave_variant(int number)
{
	siglongjmp(escape, number);
}

/* On a stack of its own, since the variant may have lost ours. */
static int catch_faults(void)
{
	static const int numbers[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGALRM };
	static char stack[1 << 16];
	struct sigaction action = { .sa_handler = leave_variant, .sa_flags = SA_ONSTACK };
	int failed = sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		failed = failed ?: sigaction(numbers[i], &action, NULL);
	return failed ? fail_errno("cannot catch a function's faults") : 0;
}

static int explain(int number)
{
	alarm(0);
	if (number == SIGALRM)
		return fail(ETIMEDOUT, "it hung: no return within %d seconds", HUNG_SECONDS);
	return fail(EFAULT, "it faulted with signal %d (%s)%s", number, strsignal(number),
		    number == SIGSEGV ? "; a privileged instruction does that in user space, and "
					"so does a missing ret" :
					"");
}

static int probe_variant(void)
{
	uint64_t counter;
	int number = sigsetjmp(escape, true);

	if (number)
		return explain(number);
	alarm(HUNG_SECONDS);
	counter = probe(CANARY);
	alarm(0);
	return counter == CANARY ?
		       0 :
		       fail(EINVAL, "it changes %s, which counts the calls; save and restore it",
			    CALLER_COUNTER);
}

static int load_variant(struct bench_context *context)
{
	uint8_t *code = image_map_pages(IMAGE_ADDRESS - SMALL_PAGE_BYTES, SMALL_PAGE_BYTES);

	if (!code)
		return -ENOMEM;
	loop = caller_write_loop(code, context->bench->param);
	probe = caller_write_probe(code + CALLER_BYTES, context->bench->param);
	if (mprotect(code, SMALL_PAGE_BYTES, PROT_READ | PROT_EXEC))
		return fail_errno("cannot load the assembled file");
	return image_load(&image) ?: catch_faults() ?: probe_variant();
}

static int sample_variant(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	int number = sigsetjmp(escape, true);

	(void)context;
	if (number)
		return explain(number);
	alarm(HUNG_SECONDS);
	sequence_sample(loop, ops, sample);
	alarm(0);
	return 0;
}

static int add_variant(const struct image_function *function, struct bench *bench)
{
	char id[ID_BYTES];

	if (snprintf(id, sizeof(id), VARIANT_FAMILY ".%s", function->name) >= ID_BYTES)
		return fail(EINVAL, "the name of the function %.20s... is too long for a row's id",
			    function->name);
	for (char *c = id + strlen(VARIANT_FAMILY "."); *c; c++)
		*c = isalnum((unsigned char)*c) ? (char)tolower(*c) : '_';
	if (bench_find(id))
		return fail(EINVAL, "two functions would both be the row %s; rename %s", id,
			    function->name);
	*bench = (struct bench){
		.id = keep(id),
		.per = "call",
		.summary = function->name,
		.param = function->address,
		.setup = load_variant,
		.sample = sample_variant,
	};
	benches_register(bench, 1);
	return 0;
}

static int add_variants(int fd)
{
	int err = image_read(fd, &image);

	if (image.functions.count > MAX_VARIANTS)
		return fail(E2BIG, "the file has %zu global functions; the limit is %d",
			    image.functions.count, MAX_VARIANTS);
	for (size_t i = 0; i < image.functions.count && !err; i++)
		err = add_variant(&image.functions.items[i], &variants[i]);
	return err;
}

int variants_build(const char *source, const struct bench **first)
{
	int fd = image_build(source);
	int err = fd < 0 ? fd : add_variants(fd);

	if (err)
		return err;
	if (!image.functions.count)
		return fail(EINVAL, "%s has no global function; mark each variant with .globl NAME",
			    source);
	*first = variants;
	return setenv(IMAGE_FD_VARIABLE, keepf("%d", fd), true) ? fail_no_memory() : 0;
}

int variants_inherit(void)
{
	const char *fd = getenv(IMAGE_FD_VARIABLE);

	return fd ? add_variants((int)strtol(fd, NULL, 10)) : 0;
}
