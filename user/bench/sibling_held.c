// SPDX-License-Identifier: GPL-2.0-only
/* A sibling that the module holds in one PAUSE loop with IBRS set or clear: nothing else differs.
 */
#include <unistd.h>

#include "bench/sibling.h"
#include "module/module.h"

static int module_fd;

static int check_module(const struct bench *bench, const struct machine *machine)
{
	(void)bench;
	(void)machine;
	return module_available();
}

static int hold(const struct bench_context *context, bool ibrs)
{
	uint64_t window_ticks;
	int err;

	module_fd = module_open();
	if (module_fd < 0)
		return module_fd;
	err = module_hold_start(module_fd, context->peer_cpu, ibrs, &window_ticks);
	if (err)
		close(module_fd);
	return err;
}

static int hold_set(struct bench_context *context)
{
	return hold(context, true);
}

static int hold_clear(struct bench_context *context)
{
	return hold(context, false);
}

static int confirm_held(const struct bench_context *context, uint64_t from_tsc, uint64_t to_tsc,
			bool *kept)
{
	(void)context;
	return module_hold_covers(module_fd, from_tsc, to_tsc, kept);
}

static void release(struct bench_context *context)
{
	(void)context;
	close(module_fd);
}

static const struct sibling_state held = { confirm_held };

static const struct bench held_siblings[] = {
	SIBLING_LOOPS("ibrs_set", "is held with IBRS set", &held, .available = check_module,
		      .setup = hold_set, .teardown = release),
	SIBLING_LOOPS("ibrs_clear", "is held with IBRS clear", &held, .available = check_module,
		      .setup = hold_clear, .teardown = release),
};
BENCHES(held_siblings)
