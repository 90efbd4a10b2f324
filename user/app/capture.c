// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "app/capture.h"
#include "base/error.h"
#include "base/text.h"

#define TAIL_LINES 8

static int ring_init(struct ring *ring, size_t size)
{
	*ring = (struct ring){ .bytes = malloc(size), .size = size };
	return ring->bytes ? 0 : fail_no_memory();
}

static void ring_add(struct ring *ring, const char *data, size_t bytes)
{
	while (ring->size && bytes) {
		size_t at = ring->total % ring->size, part = MIN(bytes, ring->size - at);

		memcpy(ring->bytes + at, data, part);
		ring->total += part;
		data += part;
		bytes -= part;
	}
}

static size_t ring_bytes(const struct ring *ring)
{
	return MIN(ring->total, ring->size);
}

/* Returns the end of the copy. */
static char *ring_copy(const struct ring *ring, char *out)
{
	size_t oldest = ring->total > ring->size ? ring->total % ring->size : 0;

	if (!ring->total)
		return out;
	out = mempcpy(out, ring->bytes + oldest, ring_bytes(ring) - oldest);
	return mempcpy(out, ring->bytes, oldest);
}

int capture_open(struct capture *capture, bool whole, int write_fds[2])
{
	int err = ring_init(&capture->tail, TAIL_BYTES - 1);

	for (int i = 0; i < 2 && !err; i++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC))
			return fail_errno("cannot make a pipe");
		fcntl(ends[0], F_SETFL, O_NONBLOCK);
		capture->fds[i] = ends[0];
		write_fds[i] = ends[1];
		if (whole)
			err = ring_init(&capture->heads[i], CAPTURE_MIB << 20) ?:
				      ring_init(&capture->ends[i], CAPTURE_MIB << 20);
	}
	return err;
}

void capture_close(struct capture *capture)
{
	for (int i = 0; i < 2; i++) {
		if (capture->fds[i] >= 0)
			close(capture->fds[i]);
		free(capture->heads[i].bytes);
		free(capture->ends[i].bytes);
	}
	free(capture->tail.bytes);
	*capture = (struct capture)CAPTURE_CLOSED;
}

void capture_read(struct capture *capture, int stream)
{
	struct ring *head = &capture->heads[stream];
	int fd = capture->fds[stream], waiting = 0;
	static char buffer[1 << 16];

	/* Only what is there now: a writer that never stops must not hold off the time-out. */
	if (fd < 0 || ioctl(fd, FIONREAD, &waiting))
		return;
	do {
		ssize_t got = read(fd, buffer, sizeof(buffer));
		size_t for_head;

		if (got == 0) {
			close(fd);
			capture->fds[stream] = -1;
		}
		if (got <= 0)
			return;
		for_head = MIN((size_t)got, head->size - head->total);
		ring_add(head, buffer, for_head);
		ring_add(&capture->ends[stream], buffer + for_head, got - for_head);
		ring_add(&capture->tail, buffer, got);
		waiting -= got;
	} while (waiting > 0);
}

static bool stream_is_cut(const struct capture *capture, int stream)
{
	return capture->ends[stream].total > capture->ends[stream].size;
}

bool capture_is_cut(const struct capture *capture)
{
	return stream_is_cut(capture, 0) || stream_is_cut(capture, 1);
}

static bool ends_line(char c)
{
	return c == '\n' || c == '\r' || c == '\0';
}

/* Rewrites the bytes in place as a string. A progress meter's carriage returns become lines. */
static void make_plain(char *text, char *end)
{
	char *out = text;

	*end = '\0';
	for (const char *in = text; in < end; in++) {
		if (!strncmp(in, "\ufeff", 3))
			in += 2;
		else if (strncmp(in, "\r\n", 2) != 0)
			*out++ = ends_line(*in) ? '\n' : *in;
	}
	*out = '\0';
	text_strip_colours(text);
}

/* Half a line could hold half a number. */
static void blank_broken_lines(const char *start, char *cut, const char *end)
{
	for (char *c = cut; c < end && !ends_line(*c); c++)
		*c = '\n';
	for (char *c = cut; c > start && !ends_line(c[-1]); c--)
		c[-1] = '\n';
}

char *capture_text(const struct capture *capture)
{
	char *text = malloc(4 * (CAPTURE_MIB << 20) + 3), *end = text;

	if (!text)
		return NULL;
	for (int i = 0; i < 2; i++) {
		char *start = end, *cut = ring_copy(&capture->heads[i], start);

		end = ring_copy(&capture->ends[i], cut);
		if (stream_is_cut(capture, i))
			blank_broken_lines(start, cut, end);
		*end++ = '\n';
	}
	make_plain(text, end);
	return text;
}

void capture_tail(const struct capture *capture, char tail[TAIL_BYTES])
{
	char text[TAIL_BYTES], *lines[TAIL_LINES], *rest = text, *line;
	size_t count = 0;

	make_plain(text, ring_copy(&capture->tail, text));
	while ((line = strsep(&rest, "\n"))) {
		text_blank_controls(line);
		if (line[strspn(line, " ")])
			lines[count++ % TAIL_LINES] = line;
	}
	*tail = '\0';
	for (size_t i = count - MIN(count, TAIL_LINES); i < count; i++)
		tail = stpcpy(stpcpy(tail, lines[i % TAIL_LINES]), i + 1 < count ? "\n" : "");
}
