/* SPDX-License-Identifier: GPL-2.0-only */
/* The system's clocks, in seconds. */
#ifndef SPECTOLL_BASE_CLOCK_H
#define SPECTOLL_BASE_CLOCK_H

#include <sys/resource.h>
#include <time.h>

static inline double clock_seconds(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec * 1e-9;
}

static inline double now_seconds(void)
{
	return clock_seconds(CLOCK_MONOTONIC);
}

static inline double usage_cpu_seconds(const struct rusage *usage)
{
	return usage->ru_utime.tv_sec + usage->ru_stime.tv_sec +
	       (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1e-6;
}

#endif
