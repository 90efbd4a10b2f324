// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "arch/x86/tsc.h"
#include "base/error.h"
#include "bench/peer.h"
#include "engine/scout.h"

#define RALLIES 8
#define RALLY_TRIPS 16

enum question {
	ASK_REFERENCE,
	ASK_CONTENTION,
	ASK_RALLY,
};

/* Not a thread: a shared file table would add reference counting to every read and write. */
struct scout {
	struct peer peer;
	sem_t asked, answered;
	enum question question;
	bool contended;
	struct reference reference;
	_Alignas(128) atomic_bool ball; /* true while it is on the scout's side */
};

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		continue;
}

/* No PAUSE in either side's spin: a hypervisor would take it as a cue to leave the guest. */
static void return_balls(struct scout *scout)
{
	for (int trip = 0; trip < RALLIES * RALLY_TRIPS; trip++) {
		while (!atomic_load(&scout->ball))
			continue;
		atomic_store_explicit(&scout->ball, false, memory_order_release);
	}
}

static void serve(void *argument)
{
	struct scout *scout = argument;

	for (;;) {
		await(&scout->asked);
		if (scout->question == ASK_CONTENTION)
			scout->contended = reference_cpu_is_contended();
		else if (scout->question == ASK_RALLY)
			return_balls(scout);
		else
			scout->reference = reference_take();
		sem_post(&scout->answered);
	}
}

static void ask(struct scout *scout, enum question question)
{
	scout->question = question;
	sem_post(&scout->asked);
	await(&scout->answered);
}

int scout_start(struct scout **out, int cpu)
{
	struct scout *scout = mmap(NULL, sizeof(*scout), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int err;

	if (scout == MAP_FAILED)
		return fail_no_memory();
	sem_init(&scout->asked, true, 0);
	sem_init(&scout->answered, true, 0);
	err = peer_start(&scout->peer, false, cpu, serve, scout);
	if (err)
		munmap(scout, sizeof(*scout));
	else
		*out = scout;
	return err;
}

struct reference scout_take_reference(struct scout *scout)
{
	ask(scout, ASK_REFERENCE);
	return scout->reference;
}

bool scout_cpu_is_contended(struct scout *scout)
{
	ask(scout, ASK_CONTENTION);
	return scout->contended;
}

double scout_round_trip_ticks(struct scout *scout)
{
	double least = INFINITY;

	scout->question = ASK_RALLY;
	sem_post(&scout->asked);
	for (int rally = 0; rally < RALLIES; rally++) {
		uint64_t start = tsc_read();

		for (int trip = 0; trip < RALLY_TRIPS; trip++) {
			atomic_store_explicit(&scout->ball, true, memory_order_release);
			while (atomic_load(&scout->ball))
				continue;
		}
		least = fmin(least, tsc_read() - start);
	}
	await(&scout->answered);
	return least / RALLY_TRIPS;
}

void scout_stop(struct scout *scout)
{
	peer_stop(&scout->peer);
	munmap(scout, sizeof(*scout));
}
