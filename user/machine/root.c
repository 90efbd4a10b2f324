// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/keep.h"
#include "machine/root.h"

#define TEXT_BYTES 16384

const char *root_prefix(void)
{
	return secure_getenv("SPECTOLL_ROOT") ?: "";
}

bool root_is_replaced(void)
{
	return *root_prefix();
}

static void format_path(char path[PATH_MAX], const char *format, va_list args)
{
	int used = snprintf(path, PATH_MAX, "%s", root_prefix());

	/* A path that was cut short could name another file; an empty one names none. */
	if (used >= PATH_MAX ||
	    vsnprintf(path + used, PATH_MAX - used, format, args) >= PATH_MAX - used)
		path[0] = '\0';
}

char *root_path(char path[PATH_MAX], const char *format, ...)
{
	va_list args;

	va_start(args, format);
	format_path(path, format, args);
	va_end(args);
	return path;
}

static int read_path(const char *path, char *text, size_t bytes)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t used = 0;
	ssize_t got;
	int err = 0;

	text[0] = '\0';
	if (fd < 0)
		return fail_errno("cannot read %s", path);
	do {
		got = read(fd, text + used, bytes - 1 - used);
		if (got > 0)
			used += got;
		else if (got < 0 && errno != EINTR)
			err = fail_errno("cannot read %s", path);
	} while (got && !err && used < bytes - 1);
	close(fd);
	if (err)
		used = 0;
	if (used && text[used - 1] == '\n')
		used--;
	text[used] = '\0';
	return err;
}

int root_read(char *text, size_t bytes, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	format_path(path, format, args);
	va_end(args);
	return read_path(path, text, bytes);
}

const char *root_text(const char *format, ...)
{
	char path[PATH_MAX], text[TEXT_BYTES];
	va_list args;

	va_start(args, format);
	format_path(path, format, args);
	va_end(args);
	return read_path(path, text, sizeof(text)) ? NULL : keep(text);
}

int root_read_long(long *value, const char *format, ...)
{
	char path[PATH_MAX], text[64], *end;
	va_list args;
	long number;
	int err;

	va_start(args, format);
	format_path(path, format, args);
	va_end(args);
	err = read_path(path, text, sizeof(text));
	if (err)
		return err;
	errno = 0;
	number = strtol(text, &end, 10);
	if (errno || end == text || *end)
		return fail(EINVAL, "%s holds '%s', not a number", path, text);
	*value = number;
	return 0;
}

int root_read_field(char *text, size_t bytes, const char *file, const char *name)
{
	size_t capacity = 0, length = strlen(name);
	char path[PATH_MAX], *line = NULL;
	FILE *in = fopen(root_path(path, "%s", file), "re");
	bool found = false;

	text[0] = '\0';
	if (!in)
		return fail_errno("cannot read %s", path);
	/* Stops at the first empty line: /proc/cpuinfo is slow and huge on a large machine. */
	while (!found && getline(&line, &capacity, in) > 1) {
		char *value = line + length;

		if (strncmp(line, name, length) != 0)
			continue;
		value += strspn(value, " \t");
		found = *value == ':';
		if (found) {
			value += 1 + strspn(value + 1, " \t");
			snprintf(text, bytes, "%.*s", (int)strcspn(value, "\n"), value);
		}
	}
	free(line);
	fclose(in);
	return found ? 0 : fail(ENOENT, "%s has no field '%s'", path, name);
}

const char *root_field(const char *file, const char *name)
{
	char text[TEXT_BYTES];

	return root_read_field(text, sizeof(text), file, name) ? NULL : keep(text);
}
