// SPDX-License-Identifier: GPL-2.0-only
/* The arm that takes every second thread offline. */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "engine/arms/arm.h"
#include "machine/knob.h"
#include "machine/root.h"

#define SMT_CONTROL SYS_CPU "/smt/control"

static int check_smt(const struct arm *arm, const struct machine *machine)
{
	char control[32];
	long active;

	(void)arm;
	(void)machine;
	if (root_read(control, sizeof(control), SMT_CONTROL))
		return fail(EOPNOTSUPP, "cannot toggle: this kernel has no " SMT_CONTROL);
	if (strcmp(control, "on") != 0)
		return fail(EOPNOTSUPP, "inactive: SMT is '%s' already", control);
	if (!root_read_long(&active, SYS_CPU "/smt/active") && !active)
		return fail(EOPNOTSUPP, "inactive: no core has a second thread online");
	return 0;
}

/* Turning SMT back on brings every present CPU online, those that were offline before included. */
static int remember_offline_cpus(void)
{
	struct cpu_list present;
	char path[64];
	int err;

	err = cpu_list_read(SYS_CPU "/present", &present);
	if (err)
		return err;
	for (size_t i = 0; i < present.count && !err; i++) {
		long online;

		snprintf(path, sizeof(path), SYS_CPU "/cpu%d/online", present.cpus[i]);
		if (!root_read_long(&online, "%s", path) && !online)
			err = knob_remember(path);
	}
	cpu_list_free(&present);
	return err;
}

static int turn_smt_off(const struct arm *arm)
{
	(void)arm;
	return remember_offline_cpus() ?: knob_set(SMT_CONTROL, "off");
}

static const struct arm smt_arms[] = {
	{
		.name = "nosmt",
		.summary = "every core's second thread offline",
		.check = check_smt,
		.enter_system = turn_smt_off,
	},
};
ARMS(smt_arms)
