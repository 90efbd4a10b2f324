// SPDX-License-Identifier: GPL-2.0-only
/* The instructions are given one by one, since a compiler would inline the subprogram. */
#include <assert.h>
#include <bpf/bpf.h>
#include <linux/if_ether.h>
#include <string.h>
#include <unistd.h>

#include "arch/x86/thunk_loops.h"
#include "base/error.h"
#include "bench/bpf_program.h"

#define INSTRUCTION(...) ((struct bpf_insn){ __VA_ARGS__ })
#define MOVE(to, from) INSTRUCTION(BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = to, .src_reg = from)
#define ON_RESULT(operation, value) INSTRUCTION(BPF_ALU64 | operation | BPF_K, .imm = value)
#define CALL(distance) INSTRUCTION(BPF_JMP | BPF_CALL, .src_reg = BPF_PSEUDO_CALL, .imm = distance)
#define EXIT INSTRUCTION(.code = BPF_JMP | BPF_EXIT)

/* The subprogram returns its argument plus one, so the program's result counts the calls. */
static size_t write_program(struct bpf_insn *program, unsigned int calls)
{
	size_t count = 0, subprogram = 2 * calls + 2;

	program[count++] = ON_RESULT(BPF_MOV, 0);
	while (calls--) {
		program[count++] = MOVE(BPF_REG_1, BPF_REG_0);
		program[count] = CALL(subprogram - count - 1);
		count++;
	}
	program[count++] = EXIT;
	program[count++] = MOVE(BPF_REG_0, BPF_REG_1);
	program[count++] = ON_RESULT(BPF_ADD, 1);
	program[count++] = EXIT;
	return count;
}

static int explain(int code)
{
	if (code == EPERM || code == EACCES)
		return fail(EOPNOTSUPP, "BPF is not permitted; run as root, or with CAP_BPF");
	if (code == ENOSYS)
		return fail(EOPNOTSUPP, "this kernel has no bpf(); it needs CONFIG_BPF_SYSCALL");
	return fail(EOPNOTSUPP,
		    "the kernel refuses the BPF program: %s; it needs Linux 4.16 and CONFIG_NET",
		    strerror(code));
}

static bool is_compiled(int fd)
{
	struct bpf_prog_info info = { 0 };
	__u32 size = sizeof(info);

	return !bpf_obj_get_info_by_fd(fd, &info, &size) && info.jited_prog_len;
}

int calling_program_load(unsigned int calls)
{
	struct bpf_insn program[2 * BPF_MANY_CALLS + 5];
	int fd;

	assert(calls <= BPF_MANY_CALLS);
	fd = bpf_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, "spectoll_calls", "GPL", program,
			   write_program(program, calls), NULL);
	if (fd < 0)
		return explain(errno);
	if (!is_compiled(fd)) {
		close(fd);
		return fail(EOPNOTSUPP, "the kernel interprets BPF, so a call is no real call; "
					"set net.core.bpf_jit_enable=1");
	}
	return fd;
}

int calling_program_run(int fd, unsigned int runs)
{
	static const char packet[ETH_ZLEN];
	struct bpf_test_run_opts options = {
		.sz = sizeof(options),
		.data_in = packet,
		.data_size_in = sizeof(packet),
		.repeat = runs,
	};

	if (bpf_prog_test_run_opts(fd, &options))
		return fail_errno("cannot run the BPF program");
	return options.retval;
}
