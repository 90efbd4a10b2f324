// SPDX-License-Identifier: GPL-2.0-only
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "machine/root.h"
#include "module/advice.h"
#include "spectoll_uapi.h"

static bool exists(const char *file)
{
	char path[PATH_MAX];

	return !access(root_path(path, "%s", file), F_OK);
}

static bool holds(const char *file, const char *word)
{
	char text[128];

	return !root_read(text, sizeof(text), "%s", file) && strstr(text, word);
}

/* What makes the kernel refuse an unsigned module, or NULL. */
static const char *signing_rule(void)
{
	if (holds("/sys/kernel/security/lockdown", "[integrity]") ||
	    holds("/sys/kernel/security/lockdown", "[confidentiality]"))
		return "lockdown";
	if (holds("/sys/module/module/parameters/sig_enforce", "Y"))
		return "module.sig_enforce";
	return NULL;
}

static int explain_not_loaded(void)
{
	const char *rule = signing_rule();

	/* With no /proc at all, the absence of /proc/modules proves nothing. */
	if (exists("/proc/version") && !exists("/proc/modules"))
		return fail(ENOPKG, "needs the module, and this kernel loads none; "
				    "boot one with CONFIG_MODULES=y");
	if (holds("/proc/sys/kernel/modules_disabled", "1"))
		return fail(ENOPKG, "needs the module, and kernel.modules_disabled forbids loading "
				    "it; reboot, and load it before that is set");
	if (rule)
		return fail(ENOENT,
			    "the module is not loaded, and %s admits only signed ones; sign "
			    "spectoll.ko with the kernel's scripts/sign-file, enrol the key "
			    "with mokutil --import, then insmod it",
			    rule);
	return fail(ENOENT, "the module is not loaded; as root, run 'modprobe spectoll' or "
			    "'insmod kmod/spectoll.ko'");
}

int module_explain_absence(int open_errno)
{
	bool no_device = open_errno == ENOENT || open_errno == ENODEV || open_errno == ENXIO;

	if (open_errno == EACCES || open_errno == EPERM)
		return fail(open_errno,
			    "%s needs root with CAP_SYS_ADMIN; use sudo, or in a container "
			    "--cap-add SYS_ADMIN",
			    SPECTOLL_DEVICE);
	if (!no_device)
		return fail(open_errno, "cannot open %s: %s", SPECTOLL_DEVICE,
			    strerror(open_errno));
	if (exists("/sys/module/spectoll"))
		return fail(ENOENT,
			    "the module is loaded, but %s is missing or stale; mount "
			    "devtmpfs, or give the container the device",
			    SPECTOLL_DEVICE);
	return explain_not_loaded();
}
