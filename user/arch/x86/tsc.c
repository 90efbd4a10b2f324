// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/tsc.h"
#include "base/clock.h"

static double rate;

struct instant {
	double seconds;
	uint64_t ticks;
};

/* Of several readings of both clocks, the one least likely to have been interrupted. */
static struct instant read_both(void)
{
	uint64_t narrowest = UINT64_MAX;
	struct instant best = { 0 };

	for (int i = 0; i < 16; i++) {
		uint64_t before = tsc_read();
		double seconds = clock_seconds(CLOCK_MONOTONIC_RAW);
		uint64_t width = tsc_read() - before;

		if (width < narrowest) {
			narrowest = width;
			best = (struct instant){ seconds, before + width / 2 };
		}
	}
	return best;
}

void tsc_adopt_rate(double ticks_per_ns)
{
	rate = ticks_per_ns;
}

double tsc_ticks_per_ns(void)
{
	struct instant start, end;

	if (rate)
		return rate;
	/* Spin: without nonstop_tsc the counter may halt in idle. */
	start = read_both();
	do
		end = read_both();
	while (end.seconds - start.seconds < 0.01);
	rate = (end.ticks - start.ticks) / ((end.seconds - start.seconds) * 1e9);
	return rate;
}
