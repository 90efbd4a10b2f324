// SPDX-License-Identifier: GPL-2.0-only
/* libFuzzer's way into all that `status --from` does with a paste. */
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "machine/idle_sibling.h"
#include "machine/paste/paste.h"
#include "model/changes.h"
#include "model/inventory.h"
#include "output/status.h"

#define FILE_SEPARATOR '\034'

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

/* Fills the files of ./folder in turn, with what follows each separator. */
static void fill_folder(const char *data, const char *end)
{
	static const char *const files[] = {
		"folder/vulnerabilities/spectre_v2",
		"folder/vulnerabilities/mds",
		"folder/vulnerabilities/new_bug",
		"folder/proc/cmdline",
		"folder/proc/cpuinfo",
		"folder/sos_commands/kernel/dmesg",
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		const char *start = data < end ? data + 1 : end;
		FILE *file;

		data = memchr(start, FILE_SEPARATOR, end - start) ?: end;
		remove(files[i]);
		if (data == start)
			continue;
		file = fopen(files[i], "w");
		assert(file);
		fwrite(start, 1, data - start, file);
		fclose(file);
	}
}

static int read_input(const char *data, size_t bytes, struct status *status)
{
	if (!bytes || *data != FILE_SEPARATOR)
		return paste_read(data, bytes, &status->machine, &status->warnings);
	fill_folder(data, data + bytes);
	return paste_load("folder", &status->machine, &status->warnings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	FILE *sink = fopen("/dev/null", "w");
	struct status status;

	codec_init(&status_shape, &status);
	if (!read_input((const char *)data, bytes, &status)) {
		status.idle_sibling = idle_sibling_assess(&status.machine, NULL);
		assert(!inventory_build(&status));
		status_print(&status, false, sink);
		status_print(&status, true, sink);
		assert(!changes_find(&status.machine, &status) && !status.differences.count);
		assert(!codec_print(&status_shape, &status, sink));
	}
	codec_free(&status_shape, &status);
	keep_nothing();
	fclose(sink);
	return 0;
}
