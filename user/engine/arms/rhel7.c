// SPDX-License-Identifier: GPL-2.0-only
/*
 * RHEL 7 switches its mitigations at run time, in debugfs. The switches move one another, so an
 * arm names the state of them all: one mitigation alone, none, or all.
 */
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "engine/arms/arm.h"
#include "machine/knob.h"
#include "machine/root.h"

#define DIRECTORY "/sys/kernel/debug/x86"
#define LEFT_ALONE (-1)

/* In the order of writing: IBRS moves the retpoline switch, and then that can be put right. */
enum {
	PTI,
	IBRS,
	RETP,
	IBPB,
	SSBD,
	SWITCHES
};
enum {
	IBRS_KERNEL = 1,
	IBRS_ALWAYS,
	IBRS_USER,
	IBRS_ENHANCED
};
enum {
	SSBD_GLOBAL = 1
};

static const char *const paths[SWITCHES] = {
	[PTI] = DIRECTORY "/pti_enabled",   [IBRS] = DIRECTORY "/ibrs_enabled",
	[RETP] = DIRECTORY "/retp_enabled", [IBPB] = DIRECTORY "/ibpb_enabled",
	[SSBD] = DIRECTORY "/ssbd_enabled",
};

struct setting {
	long values[SWITCHES];
	bool where_present; /* a switch that this kernel lacks is left out, not missed */
};

/* After the first kernels of 2018, ibpb_enabled only reports that IBRS or retpolines are on. */
static bool is_status_only(int which)
{
	char path[PATH_MAX];
	struct stat status;

	return which == IBPB && !stat(root_path(path, "%s", paths[which]), &status) &&
	       !(status.st_mode & S_IWUSR);
}

static bool has_enhanced_ibrs(long ibrs_now)
{
	char cpuinfo[8192];

	return ibrs_now == IBRS_ENHANCED ||
	       (!root_read(cpuinfo, sizeof(cpuinfo), "/proc/cpuinfo") &&
		strstr(cpuinfo, " ibrs_enhanced"));
}

static int aim_switch(const struct setting *setting, int which, long *now, long *target)
{
	bool needed = setting->values[which] && !setting->where_present;
	int err = root_read_long(now, "%s", paths[which]);

	*target = LEFT_ALONE;
	if (err == -ENOENT)
		return needed ? fail(EOPNOTSUPP, "cannot toggle: this kernel has no %s",
				     paths[which]) :
				0;
	if (err)
		return fail(EOPNOTSUPP, "cannot toggle: %s", failure());
	if (is_status_only(which))
		return needed ? fail(EOPNOTSUPP,
				     "cannot toggle: on this kernel %s only follows IBRS and "
				     "retpolines",
				     paths[which]) :
				0;
	/* SSBD's other modes leave the choice to each task, which is as good as off. */
	if (which == SSBD && !setting->values[SSBD] && *now != SSBD_GLOBAL)
		return 0;
	*target = setting->values[which];
	if (which == IBRS && *target && has_enhanced_ibrs(*now)) {
		if (*target != IBRS_KERNEL)
			return fail(EOPNOTSUPP, "cannot toggle: this CPU has enhanced IBRS, which "
						"is only on or off");
		*target = IBRS_ENHANCED;
	}
	return 0;
}

/* What the arm means on this kernel. Fails if that cannot be had, or is the state as found. */
static int aim(const struct arm *arm, long targets[SWITCHES])
{
	bool differs = false;
	long now;

	if (root_read_long(&now, "%s", paths[IBRS]) == -ENOENT)
		return fail(ENOSYS,
			    "cannot toggle: there is no %s; it needs RHEL 7's kernel, and debugfs "
			    "mounted",
			    paths[IBRS]);
	for (int which = 0; which < SWITCHES; which++) {
		int err = aim_switch(arm->data, which, &now, &targets[which]);

		if (err)
			return err;
		differs |= targets[which] != LEFT_ALONE && targets[which] != now;
	}
	return differs ?
		       0 :
		       fail(EOPNOTSUPP,
			    "inactive: the switches stand so already, so this is the default arm");
}

static int check_switches(const struct arm *arm, const struct machine *machine)
{
	long targets[SWITCHES];

	(void)machine;
	return aim(arm, targets);
}

static int read_back(int which, long target)
{
	long now;
	int err = root_read_long(&now, "%s", paths[which]);

	if (!err && now != target)
		return fail(EIO, "%s reads %ld once the other switches are set, not %ld",
			    paths[which], now, target);
	return err;
}

static int set_switches(const struct arm *arm)
{
	long targets[SWITCHES];
	int err = aim(arm, targets);

	/* All are journalled before one moves; backwards, so that they are restored forwards. */
	for (int which = SWITCHES - 1; which >= 0 && !err; which--) {
		if (targets[which] != LEFT_ALONE)
			err = knob_remember(paths[which]);
	}
	for (int which = 0; which < SWITCHES && !err; which++) {
		if (targets[which] != LEFT_ALONE)
			err = knob_set(paths[which], (char[]){ '0' + targets[which], '\0' });
	}
	for (int which = 0; which < SWITCHES && !err; which++) {
		if (targets[which] != LEFT_ALONE)
			err = read_back(which, targets[which]);
	}
	return err;
}

#define RHEL7_ARM(suffix, what, ...)                                                          \
	{                                                                                     \
		.name = "rhel7_" suffix, .summary = "RHEL 7: " what, .check = check_switches, \
		.enter_system = set_switches, .data = &(const struct setting)                 \
		{                                                                             \
			__VA_ARGS__                                                           \
		}                                                                             \
	}

static const struct arm rhel7_arms[] = {
	RHEL7_ARM("off", "every switch off", .values = { 0 }),
	RHEL7_ARM("pti", "PTI alone", .values[PTI] = 1),
	RHEL7_ARM("ibrs", "IBRS in the kernel, or enhanced IBRS, alone",
		  .values[IBRS] = IBRS_KERNEL),
	RHEL7_ARM("ibrs_always", "IBRS in the kernel and in user space, alone",
		  .values[IBRS] = IBRS_ALWAYS),
	RHEL7_ARM("ibrs_user", "retpolines, and IBRS in user space",
		  .values = { [IBRS] = IBRS_USER, [RETP] = 1 }),
	RHEL7_ARM("retp", "retpolines alone", .values[RETP] = 1),
	RHEL7_ARM("ibpb", "IBPB alone, on the first kernels of 2018", .values[IBPB] = 1),
	RHEL7_ARM("ssbd", "SSBD for every task, alone", .values[SSBD] = SSBD_GLOBAL),
	RHEL7_ARM("all", "PTI, IBRS and IBPB",
		  .values = { [PTI] = 1, [IBRS] = IBRS_KERNEL, [IBPB] = 1 }, .where_present = true),
};
ARMS(rhel7_arms)
