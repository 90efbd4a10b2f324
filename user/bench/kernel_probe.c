// SPDX-License-Identifier: GPL-2.0-only
/* Benchmarks that are one of the module's probes. */
#include <unistd.h>

#include "base/error.h"
#include "bench/kernel_probe.h"
#include "sequences.h"

static int device = -1;

int kernel_setup(struct bench_context *context)
{
	(void)context;
	device = module_open();
	return device < 0 ? device : 0;
}

void kernel_teardown(struct bench_context *context)
{
	(void)context;
	close(device);
	device = -1;
}

int kernel_fd(void)
{
	return device;
}

int kernel_sample(const struct bench_context *context, const struct module_request *request,
		  struct sample *sample)
{
	const uint32_t interference =
		SPECTOLL_SAMPLE_NMI | SPECTOLL_SAMPLE_SMI | SPECTOLL_SAMPLE_PREEMPTED;
	struct spectoll_sample raw;
	int err = module_sample(device, request, &raw);

	if (err)
		return err;
	if (request->flags & SPECTOLL_REQUEST_WEAKEN && !(raw.flags & SPECTOLL_SAMPLE_WEAKENED))
		return fail(EOPNOTSUPP, "the kernel does not keep this bit set, so %s measures it",
			    request->probe);
	sample->ops = raw.ops;
	sample->tsc_ticks = (double)raw.tsc_ticks - (double)raw.baseline_tsc_ticks;
	sample->interfered = raw.flags & interference || raw.cpu != (uint32_t)context->cpu;
	return 0;
}

static int probe_available(const struct bench *bench, const struct machine *machine)
{
	(void)machine;
	return module_probe_available(bench->id);
}

static int sample_probe(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	struct module_request request = { .probe = context->bench->id, .max_ops = ops };

	return kernel_sample(context, &request, sample);
}

static int weakening_available(const struct bench *bench, const struct machine *machine)
{
	struct spectoll_state state;
	int fd = module_open();
	int err;

	(void)bench;
	(void)machine;
	if (fd < 0)
		return fd;
	err = module_read_state(fd, &state);
	close(fd);
	if (!err && !(state.status & SPECTOLL_STATUS_ALLOW_WEAKEN))
		return fail(EOPNOTSUPP, "it clears a protection that the kernel set; "
					"to consent, load the module with allow_weaken=1");
	return err;
}

static int sample_weakened(struct bench_context *context, uint64_t ops, struct sample *sample)
{
	struct module_request request = {
		.probe = context->bench->data,
		.max_ops = ops,
		.flags = SPECTOLL_REQUEST_WEAKEN,
	};

	return kernel_sample(context, &request, sample);
}

/* clang-format off */
#define PROBE(name, per_, summary_, ...) \
	{ .id = "kernel." name, .per = per_, .summary = summary_, .available = probe_available, \
	  .setup = kernel_setup, .sample = sample_probe, .teardown = kernel_teardown, __VA_ARGS__ }

/* Under ids of their own, so that they can never feed the breakdown. */
#define WEAKENED(name, per_, summary_) \
	{ .id = "kernel.weakened." name, .per = per_, .summary = summary_, .data = "kernel." name, \
	  .flags = BENCH_EXTRA, .available = weakening_available, .setup = kernel_setup, \
	  .sample = sample_weakened, .teardown = kernel_teardown }

#define SEQUENCE(name, per_, summary_) PROBE("seq." #name, per_, summary_ ", in the kernel"),

/* Writes come in pairs. The private table's come from a kernel thread, so the caller switches. */
#define PAIRS .min_ops = 2
#define IN_THREAD .flags = BENCH_SWITCHES
#define WITHOUT(step, what) \
	PROBE("path.without_" step, "round trip", "Those steps without " what, IN_THREAD)

static const struct bench probes[] = {
	PROBE("stamp", "stamp", "One fenced TSC read, which kernel.entry and kernel.exit include"),

	PROBE("spec_ctrl.ibrs", "write", "Setting or clearing IBRS", PAIRS),
	PROBE("spec_ctrl.stibp", "write", "Setting or clearing STIBP", PAIRS),
	PROBE("spec_ctrl.ssbd", "write", "Setting or clearing SSBD", PAIRS),
	PROBE("spec_ctrl.rewrite", "write", "Writing SPEC_CTRL's own value back to it", PAIRS),
	PROBE("ibpb", "write", "IBPB, after training branches"),
	PROBE("sbpb", "write", "AMD's selective barrier, after training branches"),
	PROBE("l1d_flush", "write", "The L1D flush command, on a dirty cache"),

	PROBE("cr3.noflush", "write", "Rewriting CR3 with the no-flush bit", PAIRS),
	PROBE("cr3.flush", "write", "Rewriting CR3, which flushes; only the loop refills", PAIRS),
	PROBE("cr3.switch", "write", "Switching to another page table or back", PAIRS, IN_THREAD),
	PROBE("invpcid", "instruction", "INVPCID of one address"),

	SPECTOLL_SEQUENCES(SEQUENCE)

	PROBE("native.verw", "clear", "VERW on the kernel's own operand"),
	PROBE("native.bhb_clear", "clear", "The kernel's own clear_bhb_loop"),
	PROBE("native.rsb_fill", "fill", "The kernel's own FILL_RETURN_BUFFER"),
	PROBE("native.ibpb", "call", "The kernel's own IBPB routine, after training branches"),
	PROBE("native.untrain_ret", "call", "The kernel's own return untraining"),

	PROBE("return.bare", "call", "A direct call and a bare return"),
	PROBE("return.patched", "call", "A direct call and a return, as this boot patches them",
	      .control = "kernel.return.bare"),
	PROBE("call.patched", "call", "An indirect call and a return, as this boot patches them"),
	PROBE("call_indirect.ibrs_set", "call", "A bare indirect call while IBRS is set",
	      .control = "kernel.call_indirect.ibrs_clear"),
	PROBE("call_indirect.ibrs_clear", "call", "Its control: the same while IBRS is clear"),

	PROBE("path.all", "round trip", "This boot's exit steps, then its entry steps", IN_THREAD),
	WITHOUT("pti", "the two CR3 writes"),
	WITHOUT("ibrs", "the two SPEC_CTRL writes"),
	WITHOUT("verw", "VERW"),
	WITHOUT("bhi", "the branch history clear"),
	WITHOUT("untrain_ret", "return untraining"),
	WITHOUT("entry_ibpb", "IBPB"),
	WITHOUT("div0", "the dummy division"),

	PROBE("nops", "block", "1,000 NOPs: an emulator that counts instructions must show 1,000",
	      .flags = BENCH_EXTRA),

	WEAKENED("spec_ctrl.ibrs", "write", "Clearing or setting enhanced IBRS; not legacy IBRS"),
	WEAKENED("spec_ctrl.stibp", "write", "Clearing or setting STIBP where the kernel set it"),
	WEAKENED("spec_ctrl.ssbd", "write", "Clearing or setting SSBD where the kernel set it"),
	WEAKENED("call_indirect.ibrs_clear", "call", "A bare indirect call with enhanced IBRS off"),
};
BENCHES(probes)
/* clang-format on */
