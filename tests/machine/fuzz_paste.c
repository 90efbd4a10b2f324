// SPDX-License-Identifier: GPL-2.0-only
/* libFuzzer's way into all that `status --from` does with a paste. */
#include <assert.h>
#include <stdint.h>
#include <stdio.h>

#include "machine/idle_sibling.h"
#include "machine/paste/paste.h"
#include "model/changes.h"
#include "model/inventory.h"
#include "output/status.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	FILE *sink = fopen("/dev/null", "w");
	struct status status;

	codec_init(&status_shape, &status);
	if (!paste_read((const char *)data, bytes, &status.machine, &status.warnings)) {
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
