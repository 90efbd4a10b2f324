// SPDX-License-Identifier: GPL-2.0-only
/* The two halves of a system call: a stamp before it, one inside the kernel, and one after it. */
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "arch/x86/syscall.h"
#include "arch/x86/tsc.h"
#include "base/error.h"
#include "bench/kernel_probe.h"

#define INVALID_SYSCALL (-1L)

enum half {
	ENTRY,
	EXIT
};

static int sample_half(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	bool entry = context->bench->param == ENTRY;
	long fd = kernel_fd();
	uint64_t ticks = 0;

	for (uint64_t i = 0; i < ops; i++) {
		uint64_t before = tsc_read();
		long inside = bare_syscall2(SYS_ioctl, fd, SPECTOLL_IOC_STAMP);
		uint64_t after = tsc_read();

		if (inside < 0)
			return fail((int)-inside, "the module gave no stamp");
		/* Only the stamp's low bits came back. */
		sample->interfered |= after - before > SPECTOLL_STAMP_MASK;
		ticks += (entry ? inside - before : after - inside) & SPECTOLL_STAMP_MASK;
	}
	sample->ops = ops;
	sample->tsc_ticks = (double)ticks;
	return 0;
}

static __attribute__((noinline)) double time_calls(long number, uint64_t ops, long *result)
{
	long fd = kernel_fd(), last = 0;
	uint64_t start = tsc_read();

	while (ops--)
		last = bare_syscall2(number, fd, SPECTOLL_IOC_NOTHING);
	*result = last;
	return (double)(tsc_read() - start);
}

/* An invalid system call crosses the same boundary and finds no handler. */
static int sample_dispatch(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	long result;

	(void)context;
	sample->ops = ops;
	sample->tsc_ticks = -time_calls(INVALID_SYSCALL, ops, &result);
	if (result != -ENOSYS)
		return fail(EOPNOTSUPP,
			    "a filter answers invalid system calls; run without seccomp");
	sample->tsc_ticks += time_calls(SYS_ioctl, ops, &result);
	return result ? fail((int)-result, "the module refused an empty request") : 0;
}

static int start_tracing(struct bench_context *context)
{
	int err = kernel_setup(context);

	if (err || !ioctl(kernel_fd(), SPECTOLL_IOC_TRACE_START, 0))
		return err;
	if (errno == EOPNOTSUPP)
		err = fail(EOPNOTSUPP, "this kernel has no system call tracepoints; "
				       "build it with CONFIG_TRACEPOINTS=y");
	else
		err = fail_errno("the module cannot attach to the system call tracepoints");
	kernel_teardown(context);
	return err;
}

static int read_trace(struct spectoll_trace *trace)
{
	*trace = (struct spectoll_trace){ .size = sizeof(*trace) };
	if (ioctl(kernel_fd(), SPECTOLL_IOC_TRACE_READ, trace))
		return fail_errno("cannot read the module's stamps");
	return 0;
}

static int sample_traced_half(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	uint64_t before_sum = 0, after_sum = 0;
	struct spectoll_trace trace;
	int err = read_trace(&trace);

	if (err)
		return err;
	for (uint64_t i = 0; i < ops; i++) {
		before_sum += tsc_read();
		bare_syscall2(SYS_getppid, 0, 0);
		after_sum += tsc_read();
	}
	err = read_trace(&trace);
	if (err)
		return err;
	if (trace.calls != ops)
		return fail(EIO, "the tracepoints saw %llu of %llu getppid calls", trace.calls,
			    (unsigned long long)ops);
	sample->ops = ops;
	sample->tsc_ticks = (double)(int64_t)(context->bench->param == ENTRY ?
						      trace.enter_tsc_sum - before_sum :
						      after_sum - trace.exit_tsc_sum);
	return 0;
}

static int available(const struct bench *bench, const struct machine *machine)
{
	(void)bench;
	(void)machine;
	return module_available();
}

/* clang-format off */
#define CROSSING(name, per_, summary_, setup_, sample_, ...) \
	{ .id = "kernel." name, .per = per_, .spread = 0.02, .summary = summary_, .available = available, \
	  .setup = setup_, .sample = sample_, .teardown = kernel_teardown, __VA_ARGS__ }

static const struct bench crossings[] = {
	CROSSING("entry", "entry", "From a stamp in user space to one in the module's ioctl",
		 kernel_setup, sample_half, .param = ENTRY),
	CROSSING("exit", "exit", "From the stamp in the module's ioctl to one in user space",
		 kernel_setup, sample_half, .param = EXIT),
	CROSSING("dispatch", "call", "What reaching the module's ioctl adds to those two halves",
		 kernel_setup, sample_dispatch),
	CROSSING("entry.traced", "entry", "From user space to getppid's sys_enter tracepoint",
		 start_tracing, sample_traced_half, .param = ENTRY, .flags = BENCH_LAST_PHASE),
	CROSSING("exit.traced", "exit", "From getppid's sys_exit tracepoint to user space",
		 start_tracing, sample_traced_half, .param = EXIT, .flags = BENCH_LAST_PHASE),
};
BENCHES(crossings)
/* clang-format on */
