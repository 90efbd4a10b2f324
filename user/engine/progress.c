// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "engine/progress.h"

/* Drawing wakes the terminal, which is noise; so not often. */
#define REDRAW_SECONDS 0.25

static int shown_columns;

void progress_show(const char *format, ...)
{
	static double drawn_at;
	struct winsize window;
	char line[128];
	va_list args;

	if (now_seconds() - drawn_at < REDRAW_SECONDS || ioctl(STDERR_FILENO, TIOCGWINSZ, &window))
		return;
	drawn_at = now_seconds();
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	shown_columns =
		fprintf(stderr, "\r%-*.*s", shown_columns, (window.ws_col ?: 80) - 1, line) - 1;
}

void progress_clear(void)
{
	if (shown_columns > 0)
		fprintf(stderr, "\r%*s\r", shown_columns, "");
	shown_columns = 0;
}
