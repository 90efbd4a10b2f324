// SPDX-License-Identifier: GPL-2.0-only
/* Two tasks and a pair of pipes: Kurt Garloff's workloads, and the bare hand-over. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "bench/bench.h"
#include "bench/peer.h"

/* At the default size this fills the pipe, so even a short batch meets the steady state. */
#define STREAM_STEP 128

enum {
	STREAMS = 1 << 0, /* otherwise the two sides take strict turns */
	THREADS = 1 << 1,
	ONE_BYTE = 1 << 2,
};

enum {
	READ_END,
	WRITE_END
};

/* The first byte of each message. */
enum {
	SEND_NO_REPLY,
	SEND_REPLY,
	SEND_STOP,
};

struct pipes {
	int there[2], back[2];
	size_t bytes, reply_bytes;
	struct peer peer;
	_Alignas(4096) char message[MAX_MESSAGE_BYTES];
	char peer_message[MAX_MESSAGE_BYTES];
};

static struct pipes pipes;

/* One call, unless the message is larger than a page and arrives in pieces. */
static inline bool read_message(int fd, char *message, size_t bytes)
{
	for (ssize_t got; bytes; bytes -= got, message += got) {
		got = read(fd, message, bytes);
		if (got <= 0)
			return false;
	}
	return true;
}

static inline bool write_message(int fd, const char *message, size_t bytes)
{
	return write(fd, message, bytes) == (ssize_t)bytes;
}

static void serve(void *unused)
{
	char *message = pipes.peer_message;

	(void)unused;
	while (read_message(pipes.there[READ_END], message, pipes.bytes) && *message != SEND_STOP) {
		if (*message == SEND_REPLY &&
		    !write_message(pipes.back[WRITE_END], message, pipes.reply_bytes))
			break;
	}
}

static inline bool round_trip(void)
{
	pipes.message[0] = SEND_REPLY;
	return write_message(pipes.there[WRITE_END], pipes.message, pipes.bytes) &&
	       read_message(pipes.back[READ_END], pipes.message, pipes.reply_bytes);
}

static int loop_alternate(struct bench_context *context, uint64_t ops)
{
	(void)context;
	for (; ops; ops -= 2) {
		if (!round_trip())
			return fail_errno("the pipe broke");
	}
	return 0;
}

/* Only the last message is answered, so that the batch ends when all have been read. */
static int loop_stream(struct bench_context *context, uint64_t ops)
{
	(void)context;
	pipes.message[0] = SEND_NO_REPLY;
	while (--ops) {
		if (!write_message(pipes.there[WRITE_END], pipes.message, pipes.bytes))
			return fail_errno("the pipe broke");
	}
	return round_trip() ? 0 : fail_errno("the pipe broke");
}

static void close_pipe(const int ends[2])
{
	close(ends[READ_END]);
	close(ends[WRITE_END]);
}

static int setup(struct bench_context *context)
{
	uint64_t kind = context->bench->param;
	int err;

	pipes.bytes = kind & ONE_BYTE ? 1 : context->message_bytes;
	pipes.reply_bytes = kind & STREAMS ? 1 : pipes.bytes;
	if (pipe(pipes.there))
		return fail_errno("cannot make a pipe");
	if (pipe(pipes.back)) {
		err = fail_errno("cannot make a pipe");
		goto close_there;
	}
	err = peer_start(&pipes.peer, kind & THREADS, context->peer_cpu, serve, NULL);
	if (!err)
		return 0;
	close_pipe(pipes.back);
close_there:
	close_pipe(pipes.there);
	return err;
}

static void teardown(struct bench_context *context)
{
	pipes.message[0] = SEND_STOP;
	if (context->bench->param & THREADS)
		write_message(pipes.there[WRITE_END], pipes.message, pipes.bytes);
	peer_stop(&pipes.peer);
	close_pipe(pipes.back);
	close_pipe(pipes.there);
}

/* Two CPUs add their distance and a wake-up from idle; a stream adds the scheduler's choices. */
#define SPREAD(where, kind) ((where) != PLACE_SAME_CPU ? 0.15 : (kind) & STREAMS ? 0.04 : 0.015)
#define PIPES(id_, per_, summary_, where, kind, control_)                                   \
	{                                                                                   \
		.id = id_,                                                                  \
		.per = per_,                                                                \
		.summary = summary_,                                                        \
		.placement = where,                                                         \
		.param = kind,                                                              \
		.control = control_,                                                        \
		.spread = SPREAD(where, kind),                                              \
		.flags = BENCH_SWITCHES | (where == PLACE_SAME_CPU ? 0 : BENCH_WALL_CLOCK), \
		.syscalls_per_op = 2,                                                       \
		.min_ops = (kind) & STREAMS ? STREAM_STEP : 2,                              \
		.setup = setup,                                                             \
		.loop = (kind) & STREAMS ? loop_stream : loop_alternate,                    \
		.teardown = teardown,                                                       \
	}
#define STREAM(name, where, text)                                                          \
	PIPES("pipe.stream." name, "message", "A writer streams to a reader " text, where, \
	      STREAMS, BENCH_USER_SPACE)
#define ALTERNATE(name, where, text)                                                         \
	PIPES("pipe.alternate." name, "message", "Two processes take turns " text, where, 0, \
	      BENCH_USER_SPACE)

static const struct bench pipe_benches[] = {
	STREAM("same_cpu", PLACE_SAME_CPU, "on the same CPU"),
	STREAM("sibling", PLACE_SIBLING, "on the core's other thread"),
	STREAM("other_core", PLACE_OTHER_CORE, "on another core"),
	ALTERNATE("same_cpu", PLACE_SAME_CPU, "on one CPU"),
	ALTERNATE("sibling", PLACE_SIBLING, "on a core's two threads"),
	ALTERNATE("other_core", PLACE_OTHER_CORE, "on two cores"),
	PIPES("switch.process", "hand-over", "One process wakes another on its CPU, and sleeps",
	      PLACE_SAME_CPU, ONE_BYTE, "switch.thread"),
	PIPES("switch.thread", "hand-over",
	      "The same between threads, which share an address space", PLACE_SAME_CPU,
	      ONE_BYTE | THREADS, NULL),
};
BENCHES(pipe_benches)
