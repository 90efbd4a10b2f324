/* SPDX-License-Identifier: GPL-2.0-only */
/* A BPF program that does nothing but call a subprogram. It is never attached to anything. */
#ifndef SPECTOLL_BENCH_BPF_PROGRAM_H
#define SPECTOLL_BENCH_BPF_PROGRAM_H

/* Returns a file descriptor, or a negative errno with the failure set. */
int calling_program_load(unsigned int calls);
/* Returns the calls that the last run counted, or a negative errno with the failure set. */
int calling_program_run(int fd, unsigned int runs);

#endif
