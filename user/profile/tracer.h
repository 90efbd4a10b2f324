/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The loader of count.bpf.c. Nothing is pinned, so the kernel detaches everything when this
 * process ends, however it ends.
 */
#ifndef SPECTOLL_PROFILE_TRACER_H
#define SPECTOLL_PROFILE_TRACER_H

#include <stdbool.h>

#include "profile/count.h"
#include "profile/target.h"

struct tracer;

/* Totals over all CPUs, since counting started. */
struct reading {
	double wall_ns, cpu_ns;
	double accounted_extra_ns; /* turns cpu_ns into what getrusage would say */
	double calls;
	double missed; /* anyone's calls, on a CPU where the program had been preempted */
	double plain_calls, plain_ns, delayed_calls, delayed_ns; /* of whole blocks */
	double delays, delay_ns;
	double events[SEEN_KINDS]; /* NAN where the kernel lacks the tracepoint */
};

/* Loads the program and attaches none of it. Fails with the reason and the way out. */
int tracer_open(const struct target *target, bool time_slices, struct tracer **tracer);
void tracer_close(struct tracer *tracer);

/* Attaches all but the system call tracepoints. Roles must be set after this. */
int tracer_attach(struct tracer *tracer);
void tracer_set_role(struct tracer *tracer, pid_t pid, enum role role);
void tracer_start(struct tracer *tracer);

/* While this is on, every system call on the machine takes the kernel's slow path. */
int tracer_trace_calls(struct tracer *tracer, bool on);
/* Calls are timed and delayed while a window is open. Each has a new number; 0 closes it. */
void tracer_set_window(struct tracer *tracer, unsigned int number);

void tracer_read(const struct tracer *tracer, struct reading *reading);
/* Within a window: how long the delay takes on our own CPU just now, or 0. */
double tracer_time_own_delay(const struct tracer *tracer);
double tracer_calls_of(const struct tracer *tracer, int number, bool in_windows);
struct transfer_sums tracer_transfers_of(const struct tracer *tracer, enum transfer transfer,
					 enum file_kind kind, bool in_windows);
double tracer_all_interrupts(const struct tracer *tracer); /* of the machine */
uint64_t tracer_task_flags(const struct tracer *tracer); /* TASK_SSBD and its kin */

/* Takes the oldest timed slice, if there is one. */
bool tracer_next_slice(struct tracer *tracer, struct slice *slice);
const struct program *tracer_programs(const struct tracer *tracer);
/* A CPU, chosen in proportion to the workload's changes of address space there; or -1. */
int tracer_pick_cpu(const struct tracer *tracer, uint64_t random);

/* The kernel's index of a controller of the target's version 1 hierarchy, or a failure. */
int tracer_cgroup_controller(const struct target *target);

#endif
