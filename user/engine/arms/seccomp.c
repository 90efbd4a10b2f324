// SPDX-License-Identifier: GPL-2.0-only
/* A seccomp filter alone, without the SSBD and STIBP that some kernels turn on with one. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "engine/arms/arm.h"

static long load_filter(const struct sock_fprog *program)
{
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		       program);
}

static int check_seccomp(const struct arm *arm, const struct machine *machine)
{
	(void)arm;
	(void)machine;
	if (prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER)
		return fail(EOPNOTSUPP,
			    "cannot toggle: a parent process has loaded a seccomp filter, so the "
			    "default arm has one too; run outside that sandbox");
	/* The kernel checks the flags before it reads the program. */
	if (load_filter(NULL) && errno != EFAULT)
		return fail(EOPNOTSUPP, "cannot toggle: it needs CONFIG_SECCOMP_FILTER, and Linux "
					"4.17 for SECCOMP_FILTER_FLAG_SPEC_ALLOW");
	return 0;
}

static int enter_seccomp(const struct arm *arm)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	const struct sock_fprog program = { .len = 1, .filter = &allow };
	long failed = load_filter(&program);

	(void)arm;
	/* Only where the kernel insists, since it keeps set-user-ID programs from working. */
	if (failed && errno == EACCES)
		failed = prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) || load_filter(&program);
	return failed ? fail_errno("cannot load a seccomp filter") : 0;
}

static const struct arm seccomp_arms[] = {
	{
		.name = "seccomp",
		.summary = "a seccomp filter that allows everything, and turns no mitigation on",
		.check = check_seccomp,
		.enter_task = enter_seccomp,
	},
};
ARMS(seccomp_arms)
