// SPDX-License-Identifier: GPL-2.0-only
/* The mitigations that a task can turn on for itself. */
#include <string.h>
#include <sys/prctl.h>

#include "base/error.h"
#include "engine/arms/arm.h"
#include "machine/root.h"

#ifndef PR_SPEC_L1D_FLUSH
#define PR_SPEC_L1D_FLUSH 2
#endif

struct control {
	unsigned long which;
	unsigned long on; /* the value that turns the mitigation on */
	const char *name;
	const char *boot_option; /* that leaves the choice to each task */
};

static int state_of(const struct control *control)
{
	return prctl(PR_GET_SPECULATION_CTRL, control->which, 0UL, 0UL, 0UL);
}

static int check_control(const struct arm *arm, const struct machine *machine)
{
	const struct control *control = arm->data;
	int state = state_of(control);

	(void)machine;
	if (state < 0)
		return fail(EOPNOTSUPP, "cannot toggle: this kernel has no prctl for %s",
			    control->name);
	if (state == PR_SPEC_NOT_AFFECTED)
		return fail(EOPNOTSUPP, "inactive: this CPU does not need %s", control->name);
	if (!(state & PR_SPEC_PRCTL))
		return fail(EOPNOTSUPP, "cannot toggle: %s is %s for every task; boot with %s",
			    control->name, state & control->on ? "on" : "off",
			    control->boot_option);
	if (state & PR_SPEC_FORCE_DISABLE)
		return fail(EOPNOTSUPP,
			    "cannot toggle: a parent process or a seccomp filter has forced %s on, "
			    "so the default arm has it too; run outside that sandbox",
			    control->name);
	if (state & control->on)
		return fail(EOPNOTSUPP,
			    "cannot toggle: a parent process has turned %s on, so the default arm "
			    "has it too; run from another shell",
			    control->name);
	return 0;
}

/* The prctl succeeds even where it changes neither IBPB nor STIBP. */
static int check_indirect_branch(const struct arm *arm, const struct machine *machine)
{
	const char *ibpb = machine_mitigation(machine, "ibpb");
	int err = check_control(arm, machine);

	if (err || !*ibpb || !strcmp(ibpb, "conditional") ||
	    !strcmp(machine_mitigation(machine, "stibp"), "conditional"))
		return err;
	return fail(
		EOPNOTSUPP,
		"inactive: neither IBPB nor STIBP is conditional; boot with spectre_v2_user=prctl");
}

static int check_l1d_flush(const struct arm *arm, const struct machine *machine)
{
	int err = check_control(arm, machine);
	long smt_active;

	if (!err && !root_read_long(&smt_active, SYS_CPU "/smt/active") && smt_active)
		return fail(EOPNOTSUPP,
			    "cannot toggle: with SMT active the kernel kills a task that "
			    "asks for L1D flushes; boot with nosmt");
	return err;
}

static int turn_on(const struct arm *arm)
{
	const struct control *control = arm->data;
	int state;

	if (prctl(PR_SET_SPECULATION_CTRL, control->which, control->on, 0UL, 0UL))
		return fail_errno("cannot turn %s on", control->name);
	state = state_of(control);
	if (state < 0 || !(state & control->on))
		return fail(EOPNOTSUPP, "inactive: the kernel accepted %s, but reports it off",
			    control->name);
	return 0;
}

static const struct arm prctl_arms[] = {
	{
		.name = "ssbd",
		.summary = "speculative store bypass disabled for the task",
		.check = check_control,
		.enter_task = turn_on,
		.data = &(const struct control){ PR_SPEC_STORE_BYPASS, PR_SPEC_DISABLE, "SSBD",
						 "spec_store_bypass_disable=prctl" },
	},
	{
		.name = "ib",
		.summary = "IBPB at each switch to or from the task, and STIBP while it runs",
		.check = check_indirect_branch,
		.enter_task = turn_on,
		.data = &(const struct control){ PR_SPEC_INDIRECT_BRANCH, PR_SPEC_DISABLE,
						 "IBPB and STIBP", "spectre_v2_user=prctl" },
	},
	{
		.name = "l1d",
		.summary = "an L1D flush at each switch away from the task",
		.check = check_l1d_flush,
		.enter_task = turn_on,
		.data = &(const struct control){ PR_SPEC_L1D_FLUSH, PR_SPEC_ENABLE, "the L1D flush",
						 "l1d_flush=on" },
	},
};
ARMS(prctl_arms)
