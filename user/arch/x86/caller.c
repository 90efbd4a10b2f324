// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "arch/x86/caller.h"

#define LINE_BYTES 64
#define CALL_BYTES 5
#define INT3 0xcc

/* clang-format off */
static const uint8_t prologue[] = {
	0x53, 0x55,			/* push %rbx; push %rbp */
	0x41, 0x54, 0x41, 0x55,		/* push %r12; push %r13 */
	0x41, 0x56, 0x41, 0x57,		/* push %r14; push %r15 */
	0x57,				/* push %rdi, to align the stack */
	0x49, 0x89, 0xff,		/* mov %rdi, %r15 */
	0xeb, LINE_BYTES - 16,		/* jmp to the next cache line, and the call */
};
static const uint8_t repeat[] = {
	0x49, 0xff, 0xcf,		/* dec %r15 */
	0x75, 0xf6,			/* jnz to the call */
};
static const uint8_t report[] = {
	0x4c, 0x89, 0xf8,		/* mov %r15, %rax */
};
static const uint8_t epilogue[] = {
	0x5f,				/* pop %rdi */
	0x41, 0x5f, 0x41, 0x5e,		/* pop %r15; pop %r14 */
	0x41, 0x5d, 0x41, 0x5c,		/* pop %r13; pop %r12 */
	0x5d, 0x5b,			/* pop %rbp; pop %rbx */
	0xfc, 0xc3,			/* cld; ret */
};
/* clang-format on */

static void *write_caller(uint8_t *code, uintptr_t function, const uint8_t *then, size_t bytes)
{
	uint8_t *call = code + LINE_BYTES;
	int32_t distance = (int32_t)(function - (uintptr_t)(call + CALL_BYTES));

	memset(code, INT3, CALLER_BYTES);
	memcpy(code, prologue, sizeof(prologue));
	call[0] = 0xe8;
	memcpy(call + 1, &distance, sizeof(distance));
	memcpy(mempcpy(call + CALL_BYTES, then, bytes), epilogue, sizeof(epilogue));
	return code;
}

caller_loop *caller_write_loop(uint8_t *code, uintptr_t function)
{
	return write_caller(code, function, repeat, sizeof(repeat));
}

caller_probe *caller_write_probe(uint8_t *code, uintptr_t function)
{
	return write_caller(code, function, report, sizeof(report));
}
