// SPDX-License-Identifier: GPL-2.0-only
#include <assert.h>
#include <string.h>
#include <sys/mman.h>

#include "arch/x86/code.h"
#include "base/error.h"

#define INT3 0xcc

int code_map(struct code *code, size_t size, size_t alignment)
{
	size_t mapped = size + alignment;
	uint8_t *mapping =
		mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (mapping == MAP_FAILED)
		return fail_errno("cannot map %zu bytes for code", mapped);
	*code = (struct code){ mapping, mapped, mapping + (-(uintptr_t)mapping & (alignment - 1)) };
	return 0;
}

int code_seal(struct code *code)
{
	if (mprotect(code->mapping, code->mapped, PROT_READ | PROT_EXEC))
		return fail(EOPNOTSUPP,
			    "cannot make memory executable: %s; a security policy may forbid it",
			    strerror(errno));
	return 0;
}

void code_unmap(struct code *code)
{
	if (code->mapping)
		munmap(code->mapping, code->mapped);
	*code = (struct code){ 0 };
}

static uint8_t *reserve(struct code *code, size_t size)
{
	assert(code->at + size <= (uint8_t *)code->mapping + code->mapped);
	code->at += size;
	return code->at - size;
}

uint8_t *code_put(struct code *code, const struct piece *piece)
{
	return memcpy(reserve(code, piece->size), piece->bytes, piece->size);
}

uint8_t *code_put_with(struct code *code, const struct piece *piece, int32_t operand)
{
	uint8_t *start = code_put(code, piece);

	memcpy(code->at - sizeof(operand), &operand, sizeof(operand));
	return start;
}

uint8_t *code_put_branch(struct code *code, const struct piece *piece, const uint8_t *target)
{
	return code_put_with(code, piece, target - (code->at + piece->size));
}

void code_align(struct code *code, size_t alignment, size_t offset)
{
	size_t size = (offset - (uintptr_t)code->at) & (alignment - 1);

	memset(reserve(code, size), INT3, size);
}
