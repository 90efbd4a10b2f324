/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's mitigation options: what each accepts, and how a boot shows that it obeyed. */
#ifndef SPECTOLL_MITIGATION_BOOT_OPTIONS_H
#define SPECTOLL_MITIGATION_BOOT_OPTIONS_H

#include "base/types.h"

typedef LIST(const char *) option_words;

/* What must hold once the kernel has booted with one value of an option. */
struct option_effect {
	const char *value;
	const char *key; /* of the machine's "mitigations" */
	option_words is; /* its possible values, with "true", "false" and "unknown" as words */
	const char *file; /* among the vulnerabilities in sysfs */
	const char *has; /* text that the file holds, in either case */
	option_words lacks;
	const char *cleared_flag; /* of /proc/cpuinfo */
	struct kept kept;
};

struct boot_option {
	const char *name;
	const char *off_alias; /* an option of its own that means NAME=off */
	option_words values; /* none for an option that is only a name */
	option_words modifiers; /* each follows a comma, after a value or after nothing */
	bool any_order; /* values and modifiers mix freely, and the last value counts */
	bool in_all_off; /* mitigations=off has the effects of NAME=off */
	LIST(struct option_effect) effects;
	struct kept kept;
};

typedef LIST(struct boot_option) boot_option_list;

extern const boot_option_list boot_options;

#endif
