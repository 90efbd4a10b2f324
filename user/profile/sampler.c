// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/random.h"
#include "profile/sampler.h"
#include "stats/stats.h"

#define MS 1e6

/* Shares of the workload's time. Windows aim lower, which leaves room for attaching. */
#define THROUGHOUT_BUDGET 0.02
#define WINDOW_BUDGET 0.006
#define RETURN_BELOW 0.01

/* The first credit sees a short command through; the cap limits what a burst can be slowed. */
#define FIRST_CREDIT_NS (10 * MS)
#define MAX_CREDIT_NS (50 * MS)

#define MIN_POLL_NS (4 * MS)
#define MIN_WINDOW_NS (2 * MS)
#define MAX_WINDOW_NS (100 * MS)
/* Attaching again any sooner waits for the RCU grace period of the last detach. */
#define MIN_GAP_NS (100 * MS)
#define GAP_JITTER_NS (50 * MS)
#define RECENT_WINDOWS 8

#define PROBE_BATCHES 7
#define PROBE_CALLS 32

/* The median batch is neither the cold nor the interrupted one. */
static struct call_probe probe_call(void)
{
	double calls[PROBE_BATCHES], clocks[PROBE_BATCHES];

	for (int batch = 0; batch < PROBE_BATCHES; batch++) {
		double start = now_seconds(), middle, end = 0;

		for (int call = 0; call < PROBE_CALLS; call++)
			syscall(SYS_getppid);
		middle = now_seconds();
		for (int read = 0; read < PROBE_CALLS; read++)
			end = now_seconds();
		calls[batch] = (middle - start) * 1e9 / PROBE_CALLS;
		clocks[batch] = (end - middle) * 1e9 / PROBE_CALLS;
	}
	stats_sort(calls, PROBE_BATCHES);
	stats_sort(clocks, PROBE_BATCHES);
	return (struct call_probe){ stats_median(calls, PROBE_BATCHES),
				    stats_median(clocks, PROBE_BATCHES) };
}

static double tracing_cost_ns(const struct sampler *sampler)
{
	struct call_probe traced = probe_call();
	double pace = traced.clock_ns / sampler->untraced.clock_ns;

	/* A clock that is read by a system call is traced too, and tells nothing of the pace. */
	if (!(sampler->untraced.clock_ns > 0) ||
	    sampler->untraced.clock_ns > sampler->untraced.call_ns)
		pace = 1;
	return fmax(traced.call_ns - pace * sampler->untraced.call_ns, 0);
}

static void add_reading(struct reading *sum, const struct reading *term, double sign)
{
	sum->wall_ns += sign * term->wall_ns;
	sum->cpu_ns += sign * term->cpu_ns;
	sum->accounted_extra_ns += sign * term->accounted_extra_ns;
	sum->calls += sign * term->calls;
	sum->missed += sign * term->missed;
	sum->plain_calls += sign * term->plain_calls;
	sum->plain_ns += sign * term->plain_ns;
	sum->delayed_calls += sign * term->delayed_calls;
	sum->delayed_ns += sign * term->delayed_ns;
	sum->delays += sign * term->delays;
	sum->delay_ns += sign * term->delay_ns;
	for (int event = 0; event < SEEN_KINDS; event++)
		sum->events[event] += sign * term->events[event];
}

/* A paced workload is slowed by a share of the wall time; one on many CPUs, of its CPU time. */
static double workload_ns(const struct reading *seen)
{
	return fmax(seen->wall_ns, seen->cpu_ns);
}

static double spent_ns(const struct sampler *sampler, const struct reading *seen)
{
	return seen->calls * sampler->samples.first_cost_ns + seen->delay_ns;
}

static struct window *last_window(const struct sampler *sampler)
{
	return &sampler->samples.windows[sampler->samples.window_count - 1];
}

/*
 * A gap outlasts its plan when we are stopped or frozen, and as a rule the workload is too. The
 * time in which it did not run must not weigh on the two windows that happen to lie beside it.
 */
static double gap_weight_ns(const struct reading *seen)
{
	return fmin(seen->wall_ns, fmax(seen->cpu_ns, MIN_GAP_NS + GAP_JITTER_NS));
}

/* Books the time since the last reading to the phase that it lay in. Gives a gap's weight. */
static double book(struct sampler *sampler)
{
	struct call_samples *samples = &sampler->samples;
	struct reading seen, before = sampler->last;

	tracer_read(sampler->tracer, &sampler->last);
	seen = sampler->last;
	add_reading(&seen, &before, -1);
	seen.cpu_ns = fmax(seen.cpu_ns, 0);
	sampler->credit_ns += THROUGHOUT_BUDGET * workload_ns(&seen) - spent_ns(sampler, &seen);
	sampler->credit_ns = fmin(sampler->credit_ns, MAX_CREDIT_NS);

	/* The few calls seen at a gap's edges are dropped: the estimate covers all of its time. */
	if (sampler->phase == PHASE_GAP) {
		samples->untraced_cpu_ns += seen.cpu_ns;
		return gap_weight_ns(&seen);
	}
	add_reading(&samples->traced, &seen, 1);
	if (sampler->phase == PHASE_WINDOW)
		last_window(sampler)->seen = seen;
	else if (seen.calls >= MIN_PEAK_CALLS && seen.cpu_ns > 0)
		samples->peak_calls_per_ns =
			fmax(samples->peak_calls_per_ns, seen.calls / seen.cpu_ns);
	return 0;
}

/* What tracing throughout would cost, as a share of the workload's time, by the latest windows. */
static double recent_share(const struct sampler *sampler)
{
	const struct call_samples *samples = &sampler->samples;
	size_t count = 0;
	double sum = 0;

	for (size_t i = samples->window_count; i-- > 0 && count < RECENT_WINDOWS;) {
		const struct reading *seen = &samples->windows[i].seen;

		if (seen->wall_ns > 0) {
			sum += spent_ns(sampler, seen) / workload_ns(seen);
			count++;
		}
	}
	return count ? sum / count : 1;
}

/* Its length is fixed beforehand: one that ended when it had seen enough would be biased. */
static int open_window(struct sampler *sampler, double stands_for_ns, double *wait_ns)
{
	struct call_samples *samples = &sampler->samples;
	double share = sampler->phase == PHASE_THROUGHOUT ? 1 : recent_share(sampler);
	struct window *window = array_push(samples->windows, samples->window_count);

	if (!window)
		return -ENOMEM;
	window->stands_for_ns = stands_for_ns;
	tracer_set_window(sampler->tracer, samples->window_count);
	sampler->phase = PHASE_WINDOW;
	*wait_ns = share > 0 ? MIN_GAP_NS * WINDOW_BUDGET / share : MAX_WINDOW_NS;
	*wait_ns = fmin(fmax(*wait_ns, MIN_WINDOW_NS), MAX_WINDOW_NS);
	return 0;
}

static int end_gap(struct sampler *sampler, double *wait_ns)
{
	double gap_ns;
	int err;

	sampler->untraced = probe_call();
	err = tracer_trace_calls(sampler->tracer, true);
	if (err)
		return err;
	gap_ns = book(sampler);
	last_window(sampler)->stands_for_ns += gap_ns / 2;
	return open_window(sampler, gap_ns / 2, wait_ns);
}

static int end_window(struct sampler *sampler, bool may_go_on, double *wait_ns)
{
	book(sampler);
	last_window(sampler)->cost_ns = tracing_cost_ns(sampler);
	last_window(sampler)->own_delay_ns = tracer_time_own_delay(sampler->tracer);
	tracer_set_window(sampler->tracer, 0);
	if (may_go_on && sampler->samples.window_count >= RECENT_WINDOWS &&
	    sampler->credit_ns > 0 && recent_share(sampler) < RETURN_BELOW) {
		sampler->phase = PHASE_THROUGHOUT;
		*wait_ns = MIN_POLL_NS;
		return 0;
	}
	sampler->phase = PHASE_GAP;
	/* At random, so that the windows cannot fall in step with a period of the workload's. */
	*wait_ns = MIN_GAP_NS + random_next(&sampler->random) % (uint64_t)GAP_JITTER_NS;
	return tracer_trace_calls(sampler->tracer, false);
}

int sampler_step(struct sampler *sampler, double *wait_ns)
{
	if (sampler->phase == PHASE_GAP)
		return end_gap(sampler, wait_ns);
	if (sampler->phase == PHASE_WINDOW)
		return end_window(sampler, true, wait_ns);
	book(sampler);
	if (sampler->credit_ns < 0 && !sampler->exact)
		return open_window(sampler, 0, wait_ns);
	/* One CPU cannot use up the credit in less time than this. */
	*wait_ns = sampler->exact ? MIN_GAP_NS : fmax(sampler->credit_ns, MIN_POLL_NS);
	return 0;
}

int sampler_rest(struct sampler *sampler)
{
	double wait_ns;

	if (sampler->phase == PHASE_GAP)
		return 0;
	/* A gap is estimated from the windows on either side, so it must follow a whole one. */
	if (sampler->phase == PHASE_THROUGHOUT) {
		int err;

		book(sampler);
		err = open_window(sampler, 0, &wait_ns);
		if (err)
			return err;
	}
	nanosleep(&(struct timespec){ .tv_nsec = MIN_WINDOW_NS }, NULL);
	return end_window(sampler, false, &wait_ns);
}

int sampler_start(struct sampler *sampler, struct tracer *tracer, bool exact)
{
	double untraced_ns = INFINITY, traced_ns = INFINITY;
	int err;

	*sampler = (struct sampler){ .tracer = tracer,
				     .exact = exact,
				     .credit_ns = FIRST_CREDIT_NS,
				     .random = random_seed() };
	/* The budget rests on this one figure, so it gets several tries. */
	for (int i = 0; i < PROBE_BATCHES; i++) {
		sampler->untraced = probe_call();
		untraced_ns = fmin(untraced_ns, sampler->untraced.call_ns);
	}
	err = tracer_trace_calls(tracer, true);
	if (err)
		return err;
	for (int i = 0; i < PROBE_BATCHES; i++)
		traced_ns = fmin(traced_ns, probe_call().call_ns);
	/* Another tracer, or a disturbed moment, can hide the cost. It is never nothing. */
	sampler->samples.first_cost_ns = fmax(traced_ns - untraced_ns, traced_ns * 0.05);
	tracer_read(tracer, &sampler->first);
	sampler->last = sampler->first;
	return 0;
}

void sampler_stop(struct sampler *sampler, struct reading *total)
{
	double gap_ns = book(sampler);

	if (sampler->phase == PHASE_GAP)
		last_window(sampler)->stands_for_ns += gap_ns;
	tracer_trace_calls(sampler->tracer, false);
	*total = sampler->last;
	add_reading(total, &sampler->first, -1);
}

void sampler_free(struct sampler *sampler)
{
	free(sampler->samples.windows);
	sampler->samples.windows = NULL;
}
