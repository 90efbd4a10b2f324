// SPDX-License-Identifier: GPL-2.0-only
/* The cheapest ways into the kernel, and a call that never gets there. */
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "arch/x86/syscall.h"
#include "base/error.h"
#include "bench/bench.h"

/* Far past the table's end, and clear of the x32 bit. */
#define NO_SUCH_SYSCALL 0xffff

static int loop_syscall(struct bench_context *context, uint64_t ops)
{
	long number = context->bench->param;

	while (ops--)
		bare_syscall0(number);
	return 0;
}

static int loop_int80(struct bench_context *context, uint64_t ops)
{
	(void)context;
	while (ops--)
		int80_getppid();
	return 0;
}

static void leave_quietly(int number)
{
	(void)number;
	_exit(1);
}

/* Without 32-bit emulation, or under a sandbox, the instruction is fatal; so a child tries it. */
static int int80_works(const struct bench *bench, const struct machine *machine)
{
	pid_t parent = getpid(), pid = fork();
	int status = -1;

	(void)bench;
	(void)machine;
	if (pid == 0) {
		signal(SIGSEGV, leave_quietly);
		signal(SIGSYS, leave_quietly);
		_exit(int80_getppid() != parent);
	}
	if (pid < 0)
		return fail_errno("cannot try int 0x80");
	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		continue;
	return status ? fail(EOPNOTSUPP, "this kernel takes no 32-bit system calls; it needs "
					 "CONFIG_IA32_EMULATION and ia32_emulation=on") :
			0;
}

static int loop_clock_gettime(struct bench_context *context, uint64_t ops)
{
	struct timespec now;

	(void)context;
	while (ops--)
		clock_gettime(CLOCK_MONOTONIC, &now);
	return 0;
}

static const struct bench syscalls[] = {
	{
		.id = "syscall.getppid",
		.spread = 0.01,
		.per = "call",
		.summary = "A system call that does next to nothing",
		.syscalls_per_op = 1,
		.control = BENCH_USER_SPACE,
		.param = SYS_getppid,
		.loop = loop_syscall,
	},
	{
		.id = "syscall.invalid",
		.spread = 0.015,
		.per = "call",
		.summary = "A system call with no handler: entry and exit alone",
		.syscalls_per_op = 1,
		.control = BENCH_USER_SPACE,
		.param = NO_SUCH_SYSCALL,
		.loop = loop_syscall,
	},
	{
		.id = "syscall.int80",
		.spread = 0.015,
		.per = "call",
		.summary = "getppid through the 32-bit interrupt gate",
		.syscalls_per_op = 1,
		.control = BENCH_USER_SPACE,
		.available = int80_works,
		.loop = loop_int80,
	},
	{
		.id = BENCH_USER_SPACE,
		.spread = 0.002,
		.per = "call",
		.summary = "A call that stays in user space, and so should pay for no mitigation",
		.loop = loop_clock_gettime,
	},
};
BENCHES(syscalls)
