// SPDX-License-Identifier: GPL-2.0-only
/* The round trip out of a guest and back: a real-mode guest of a few bytes, through /dev/kvm. */
#include <fcntl.h>
#include <linux/kvm.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/x86/real_mode.h"
#include "base/error.h"
#include "bench/bench.h"
#include "bench/region.h"
#include "bench/shortage.h"

#define KVM_DEVICE "/dev/kvm"

static struct {
	int kvm, vm, vcpu;
	struct region memory;
	struct kvm_run *run;
} guest;

static int open_kvm(void)
{
	int fd = open(KVM_DEVICE, O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	if (errno == ENOENT || errno == ENODEV || errno == ENXIO)
		return fail(EOPNOTSUPP, "there is no " KVM_DEVICE "; load kvm_intel or kvm_amd");
	if (errno == EACCES || errno == EPERM)
		return fail(EOPNOTSUPP,
			    "may not open " KVM_DEVICE "; join its group, or run as root");
	return skip_if_short(fail_errno("cannot open " KVM_DEVICE));
}

/* A KVM without hardware support interprets real mode, and its "exits" would look plausible. */
static int check_kvm(const struct bench *bench, const struct machine *machine)
{
	int fd;

	(void)bench;
	if (!machine_has_flag(machine, "vmx") && !machine_has_flag(machine, "svm"))
		return fail(EOPNOTSUPP, "this CPU offers " KVM_DEVICE
					" neither VT-x nor AMD-V; turn it on in the firmware, or "
					"nested virtualisation on the host");
	fd = open_kvm();
	return fd < 0 ? fd : close(fd);
}

static int create_vm(void)
{
	struct kvm_userspace_memory_region slot = { .memory_size = SMALL_PAGE_BYTES,
						    .userspace_addr =
							    (uintptr_t)guest.memory.start };

	do {
		guest.vm = ioctl(guest.kvm, KVM_CREATE_VM, 0UL);
	} while (guest.vm < 0 && errno == EINTR);
	if (guest.vm < 0 && errno == EBUSY)
		return fail(EOPNOTSUPP, "KVM cannot start a guest while another hypervisor runs");
	if (guest.vm < 0 || real_mode_prepare_vm(guest.vm) ||
	    ioctl(guest.vm, KVM_SET_USER_MEMORY_REGION, &slot))
		return fail_errno("cannot create a guest");
	return 0;
}

static int create_vcpu(void)
{
	guest.vcpu = ioctl(guest.vm, KVM_CREATE_VCPU, 0UL);
	if (guest.vcpu < 0)
		return fail_errno("cannot create a virtual CPU");
	if (real_mode_start_at_zero(guest.vcpu))
		return fail_errno("cannot set the virtual CPU's registers");
	guest.run =
		mmap(NULL, sizeof(*guest.run), PROT_READ | PROT_WRITE, MAP_SHARED, guest.vcpu, 0);
	return guest.run == MAP_FAILED ? fail_errno("cannot map the virtual CPU's state") : 0;
}

static void destroy_guest(struct bench_context *context)
{
	(void)context;
	if (guest.run != MAP_FAILED)
		munmap(guest.run, sizeof(*guest.run));
	close(guest.vcpu);
	close(guest.vm);
	if (guest.kvm >= 0)
		close(guest.kvm);
	region_unmap(&guest.memory);
}

static int create_guest(struct bench_context *context)
{
	int err = region_map(&guest.memory, SMALL_PAGE_BYTES, false);

	if (err)
		return err;
	memcpy(guest.memory.start, context->bench->data, REAL_MODE_PROGRAM_BYTES);
	guest.vm = guest.vcpu = -1;
	guest.run = MAP_FAILED;
	guest.kvm = open_kvm();
	err = guest.kvm < 0 ? guest.kvm : create_vm() ?: create_vcpu();
	if (err)
		destroy_guest(context);
	return skip_if_short(err);
}

static inline int run_until(uint32_t exit_reason)
{
	while (ioctl(guest.vcpu, KVM_RUN, 0UL)) {
		if (errno != EINTR)
			return fail_errno("cannot run the guest");
	}
	if (guest.run->exit_reason != exit_reason)
		return fail(EIO, "the guest stopped for KVM's reason %u, not %u",
			    guest.run->exit_reason, exit_reason);
	return 0;
}

/* The one exit to user space, at the end, is the same in every batch: the slope cancels it. */
static int loop_in_guest(struct bench_context *context, uint64_t ops)
{
	(void)context;
	*(volatile uint32_t *)(guest.memory.start + REAL_MODE_COUNT_ADDRESS) = ops;
	return run_until(KVM_EXIT_HLT);
}

static int loop_through_user(struct bench_context *context, uint64_t ops)
{
	int err = 0;

	(void)context;
	while (ops-- && !err)
		err = run_until(KVM_EXIT_IO);
	return err;
}

#define GUEST(program)                                                                  \
	.spread = 0.02, .data = program, .available = check_kvm, .setup = create_guest, \
	.teardown = destroy_guest

static const struct bench vm_exits[] = {
	{
		.id = "vm_exit.kernel",
		.per = "exit",
		.summary = "A guest's CPUID, which KVM answers in the kernel",
		.control = "vm_exit.none",
		.loop = loop_in_guest,
		GUEST(real_mode_cpuid),
	},
	{
		.id = "vm_exit.user",
		.per = "exit",
		.summary = "A guest's port write, which goes out to user space and back",
		.syscalls_per_op = 1,
		.control = "vm_exit.none",
		.loop = loop_through_user,
		GUEST(real_mode_out),
	},
	{
		.id = "vm_exit.none",
		.per = "iteration",
		.summary = "Their control: the guest's loop with no exit in it",
		.flags = BENCH_FLOOR,
		.loop = loop_in_guest,
		GUEST(real_mode_nop),
	},
};
BENCHES(vm_exits)
