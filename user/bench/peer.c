// SPDX-License-Identifier: GPL-2.0-only
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/child.h"
#include "base/error.h"
#include "bench/peer.h"
#include "machine/cpus.h"

/* Shared, so that it serves a process as it does a thread. */
struct start {
	void (*serve)(void *argument);
	void *argument;
	int cpu;
	int err;
	sem_t pinned;
};

static volatile pid_t watched[64];

/* The round would wait for ever on a dead peer, so it shares its fate. */
static void follow_peer(int number, siginfo_t *info, void *unused)
{
	(void)number;
	(void)unused;
	for (size_t i = 0; i < ARRAY_SIZE(watched); i++) {
		if (watched[i] && watched[i] == info->si_pid)
			_exit(PEER_DIED);
	}
}

static volatile pid_t *slot_of(pid_t pid)
{
	for (size_t i = 0; i < ARRAY_SIZE(watched); i++) {
		if (watched[i] == pid)
			return &watched[i];
	}
	return NULL;
}

static void *pin_and_serve(void *shared)
{
	struct start *start = shared;
	void (*serve)(void *) = start->serve;
	void *argument = start->argument;
	int err = cpu_pin(start->cpu);

	start->err = err;
	sem_post(&start->pinned);
	if (!err)
		serve(argument);
	return NULL;
}

static int start_process(struct peer *peer, struct start *start)
{
	struct sigaction action = { .sa_sigaction = follow_peer,
				    .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP };
	struct child child = { .name = "a peer process", .orphan_signal = SIGKILL, .mute = true };
	volatile pid_t *slot = slot_of(0);
	sigset_t child_signal, old;
	int err;

	if (!slot)
		return fail(E2BIG, "a round can have %zu peers at most", ARRAY_SIZE(watched));
	sigaction(SIGCHLD, &action, NULL);
	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_signal, &old);
	err = child_fork(&child);
	if (!err && !child.pid) {
		pin_and_serve(start);
		_exit(0);
	}
	if (!err)
		*slot = peer->pid = child.pid;
	sigprocmask(SIG_SETMASK, &old, NULL);
	return err;
}

static int start_thread(struct peer *peer, struct start *start)
{
	errno = pthread_create(&peer->thread, NULL, pin_and_serve, start);
	return errno ? fail_errno("cannot start a peer thread") : 0;
}

int peer_start(struct peer *peer, bool as_thread, int cpu, void (*serve)(void *), void *argument)
{
	struct start *start = mmap(NULL, sizeof(*start), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int err;

	if (start == MAP_FAILED)
		return fail_no_memory();
	*start = (struct start){ .serve = serve, .argument = argument, .cpu = cpu };
	sem_init(&start->pinned, true, 0);
	peer->pid = 0;
	err = as_thread ? start_thread(peer, start) : start_process(peer, start);
	while (!err && sem_wait(&start->pinned))
		continue;
	if (!err && start->err) {
		peer_stop(peer);
		err = fail(-start->err, "cannot pin the peer to CPU %d", cpu);
	}
	munmap(start, sizeof(*start));
	return err;
}

void peer_stop(struct peer *peer)
{
	volatile pid_t *slot;

	if (!peer->pid) {
		pthread_join(peer->thread, NULL);
		return;
	}
	slot = slot_of(peer->pid);
	if (slot)
		*slot = 0;
	child_kill(peer->pid);
}
