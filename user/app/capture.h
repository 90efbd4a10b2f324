/* SPDX-License-Identifier: GPL-2.0-only */
/* What a command prints, kept in bounded memory however much that is. */
#ifndef SPECTOLL_APP_CAPTURE_H
#define SPECTOLL_APP_CAPTURE_H

#include <stdbool.h>
#include <stddef.h>

#define CAPTURE_MIB 4
#define TAIL_BYTES 1024

/* The last bytes of a stream. */
struct ring {
	char *bytes;
	size_t size, total;
};

/* Standard output and error lie apart, so that neither breaks the other's lines. */
struct capture {
	int fds[2]; /* the pipes' read ends; -1 once closed */
	struct ring heads[2], ends[2];
	struct ring tail; /* of both, in the order of arrival */
};

#define CAPTURE_CLOSED { .fds = { -1, -1 } }

/* Makes the pipes, and gives their write ends. Without `whole`, only the tail is kept. */
int capture_open(struct capture *capture, bool whole, int write_fds[2]);
void capture_close(struct capture *capture);

/* Takes what one pipe holds now, and never blocks. */
void capture_read(struct capture *capture, int stream);

/* Whether the middle of a stream was dropped. */
bool capture_is_cut(const struct capture *capture);
/* Standard output, then error, as plain lines without colours or NULs. The caller frees it. */
char *capture_text(const struct capture *capture);
/* The last few lines, safe to print. */
void capture_tail(const struct capture *capture, char tail[TAIL_BYTES]);

#endif
