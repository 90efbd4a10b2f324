// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>

#include "model/compare/inquiry.h"

bool inquiry_selects(const struct inquiry *inquiry, const char *id)
{
	for (size_t i = 0; i < inquiry->options.pattern_count; i++) {
		if (!fnmatch(inquiry->options.patterns[i], id, 0))
			return true;
	}
	return !inquiry->options.pattern_count;
}

bool inquiry_is_void(const struct inquiry *inquiry)
{
	return inquiry->emulated && !inquiry->options.allow_emulated;
}

int inquiry_note(struct inquiry *inquiry, const char *format, ...)
{
	char note[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(note, sizeof(note), format, args);
	va_end(args);
	return roster_add(&inquiry->notes, note);
}
