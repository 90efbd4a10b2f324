/* SPDX-License-Identifier: GPL-2.0-only */
/* A program's driver, as thunks.py calls it. */
#pragma GCC visibility push(default)

/* Returns 0 if the workloads are ready. */
int trial_setup(void);
/* One slice of a workload, the same each time. Returns a checksum, or -1 on a failure. */
long trial_slice(int workload);

#pragma GCC visibility pop
