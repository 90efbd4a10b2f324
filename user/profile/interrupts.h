/* SPDX-License-Identifier: GPL-2.0-only */
/* Holds the traced interrupts against /proc/interrupts, since some vectors have no tracepoint. */
#ifndef SPECTOLL_PROFILE_INTERRUPTS_H
#define SPECTOLL_PROFILE_INTERRUPTS_H

/* The machine's total since boot, or NAN. */
double interrupts_listed(void);

/* From the two counts over one span: how many the tracer missed, or 0 if that is next to none. */
double interrupts_missed(double listed, double traced);

#endif
