/* SPDX-License-Identifier: GPL-2.0-only */
/* Assembler macros for calling the kernel's own routines. */
#ifndef SPECTOLL_NATIVE_H
#define SPECTOLL_NATIVE_H

/* clang-format off */

#include <linux/stringify.h>

#include <asm/alternative.h>

#include "sequences.h"

/*
 * As in the entry code, the call is patched in only on a boot that uses it.
 *
 * Never call the aliased routine directly. Under retbleed=stuff the loader reads the padding in
 * front of each call's target, and 7.x does so for calls in unused alternatives too. That routine
 * can be the first byte of the kernel's text, with nothing mapped before it, so the read oopses.
 * The loader leaves jumps alone, so loops.S has a function that jumps there.
 */
.macro CALL_NATIVE_UNTRAIN_RET
#if defined(NATIVE_UNTRAIN_RET) && defined(NATIVE_ALIAS_UNTRAIN_RET)
	ALTERNATIVE_2 "", __stringify(call NATIVE_UNTRAIN_RET), X86_FEATURE_UNRET, \
			  "call spectoll_alias_untrain_ret", X86_FEATURE_SRSO_ALIAS
#elif defined(NATIVE_UNTRAIN_RET)
	ALTERNATIVE "", __stringify(call NATIVE_UNTRAIN_RET), X86_FEATURE_UNRET
#endif
.endm

/* clang-format on */

#endif
