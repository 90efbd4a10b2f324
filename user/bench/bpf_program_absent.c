// SPDX-License-Identifier: GPL-2.0-only
/* Stands in for bpf_program.c in a build without libbpf. */
#include "base/error.h"
#include "bench/bpf_program.h"

int calling_program_load(unsigned int calls)
{
	(void)calls;
	return fail(EOPNOTSUPP, "this spectoll was built without BPF; "
				"build it with clang, bpftool and libbpf");
}

int calling_program_run(int fd, unsigned int runs)
{
	(void)fd;
	return calling_program_load(runs);
}
