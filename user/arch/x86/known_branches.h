/* SPDX-License-Identifier: GPL-2.0-only */
/* A loop to test the CPU's branch counters with. */
#ifndef SPECTOLL_ARCH_X86_KNOWN_BRANCHES_H
#define SPECTOLL_ARCH_X86_KNOWN_BRANCHES_H

/* In each turn. It has four calls and ten branches, so no other event passes for these. */
#define KNOWN_RETURNS 3
#define KNOWN_INDIRECT_BRANCHES 2

void known_branches(int turns); /* at least one */

#endif
