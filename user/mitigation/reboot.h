/* SPDX-License-Identifier: GPL-2.0-only */
/* Which mitigations a machine would run if it were booted with other options. */
#ifndef SPECTOLL_MITIGATION_REBOOT_H
#define SPECTOLL_MITIGATION_REBOOT_H

#include "mitigation/facts.h"

#define ALL_OFF "mitigations=off"

/*
 * Each set of options that would take some mitigation out of this machine's events, or swap it for
 * a cheaper one. ALL_OFF comes last. The caller frees the list's items.
 */
int reboot_choices(const struct machine_facts *machine, text_list *choices);

/*
 * Changes the "mitigations" of `after`, a copy of `before`, as these options would. They take the
 * place of any on the command line that say otherwise.
 */
int reboot_with(const char *options, const struct machine_facts *before,
		struct machine_facts *after);

#endif
