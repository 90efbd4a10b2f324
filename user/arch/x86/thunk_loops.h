/* SPDX-License-Identifier: GPL-2.0-only */
/* Hot loops around return thunks, which run only in ring 3. Each takes a count of at least 1. */
#ifndef SPECTOLL_ARCH_X86_THUNK_LOOPS_H
#define SPECTOLL_ARCH_X86_THUNK_LOOPS_H

/* clang-format off */

/* As SPECTOLL_SEQUENCES. */
#define THUNK_SEQUENCES(X)								\
	X(retpoline_return_thunk, "call", "A retpolined call, both returns through Retbleed's thunk") \
	X(retpoline_safe_ret, "call", "A retpolined call, both returns through safe RET") \
	X(bhb_clear_call_depth, "clear", "The branch history clear, with call depth accounting") \
	X(untrain_ret, "call", "Return untraining for Retbleed")			\
	X(untrain_ret_srso, "call", "Return untraining for SRSO, as on Zen 1 and 2")

/* A BPF program makes one of these numbers of calls; their difference cancels the rest. */
#define BPF_FEW_CALLS 32
#define BPF_MANY_CALLS 96

#define BPF_REPLICAS(X) X(bare) X(return_thunk) X(safe_ret) X(call_depth)

/* clang-format on */

#ifndef __ASSEMBLER__

#define DECLARE_THUNK_SEQUENCE(name, per, summary) void spectoll_seq_##name(unsigned long ops);
THUNK_SEQUENCES(DECLARE_THUNK_SEQUENCE)

/* Each runs a replica of a program `runs` times, and returns the calls that the last run made. */
#define DECLARE_BPF_REPLICA(thunk)                                 \
	unsigned long bpf_replica_few_##thunk(unsigned long runs); \
	unsigned long bpf_replica_many_##thunk(unsigned long runs);
BPF_REPLICAS(DECLARE_BPF_REPLICA)

#endif

#endif
