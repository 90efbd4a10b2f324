// SPDX-License-Identifier: GPL-2.0-only
/* An emulated serial port would take a minute to carry /proc/kallsyms. */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "arch/x86/marker.h"

/* A plugin can find only the page that the guest is executing, so the text shares it. */
struct __attribute__((packed)) page {
	uint8_t nop[3];
	uint32_t marker;
	uint8_t ret;
	uint32_t bytes;
	char text[4096 - 12];
};

static ssize_t send_text(void *cookie, const char *text, size_t bytes)
{
	struct page *page = cookie;

	for (size_t sent = 0; sent < bytes; sent += page->bytes) {
		/* Writing the code first makes QEMU drop it, and then take the text at full speed.
		 */
		memcpy(page->nop, (uint8_t[]){ 0x0f, 0x1f, 0x80 }, sizeof(page->nop));
		page->marker = MARK_TEXT;
		page->ret = 0xc3;
		page->bytes = MIN(bytes - sent, sizeof(page->text));
		memcpy(page->text, text + sent, page->bytes);
		((void (*)(void))cookie)();
	}
	return bytes;
}

FILE *marker_stream(void)
{
	void *page = mmap(NULL, sizeof(struct page), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	FILE *stream;

	if (page == MAP_FAILED)
		return NULL;
	stream = fopencookie(page, "w", (cookie_io_functions_t){ .write = send_text });
	if (stream)
		setlinebuf(stream);
	return stream;
}
