/* SPDX-License-Identifier: GPL-2.0-only */
/* The loops of loops.S: the shared sequences, and those that only make sense in the kernel. */
#ifndef SPECTOLL_LOOPS_H
#define SPECTOLL_LOOPS_H

#include "probe.h"
#include "sequences.h"

void spectoll_seq_nops(unsigned long ops);
void spectoll_seq_stamp(unsigned long ops);
void spectoll_seq_train(unsigned long ops);
void spectoll_seq_return_patched(unsigned long ops);

/* Each exists only where compat.h defines its NATIVE_ name. */
void spectoll_seq_native_verw(unsigned long ops);
void spectoll_seq_native_bhb_clear(unsigned long ops);
void spectoll_seq_native_rsb_fill(unsigned long ops);
void spectoll_seq_native_ibpb(unsigned long ops);
void spectoll_seq_native_untrain_ret(unsigned long ops);

/* Stands in for a probe of such a routine elsewhere, so that it is still listed, with a reason. */
const char *unexported_refusal(const struct probe *probe, bool may_weaken);
#define UNEXPORTED_PROBE(id) { .name = id, .refusal = unexported_refusal }

#endif
