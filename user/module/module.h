/* SPDX-License-Identifier: GPL-2.0-only */
/* The client of /dev/spectoll. Every function sets the failure, with the way out. */
#ifndef SPECTOLL_MODULE_MODULE_H
#define SPECTOLL_MODULE_MODULE_H

#include <stdbool.h>
#include <stdint.h>

#include "mitigation/facts.h"
#include "spectoll_uapi.h"

/*
 * Sets machine->module to what the module reports.
 * Fails with the reason and the way out; -EPROTO means a module of an unknown major version.
 */
int module_state(struct machine_facts *machine);

/* Returns a file descriptor. Closing it undoes whatever was started through it. */
int module_open(void);

/* Whether module_open() would succeed. */
int module_available(void);

#define MODULE_CR4_PCIDE (1ULL << 17)
int module_read_state(int fd, struct spectoll_state *state);

/* Describes the probe at an index; -ENOENT past the last. */
int module_probe_at(int fd, unsigned int index, struct spectoll_probe *probe);

/* Whether the module is there, and can run this probe on this boot. */
int module_probe_available(const char *name);

struct module_request {
	const char *probe;
	uint64_t max_ops;
	uint32_t flags; /* SPECTOLL_REQUEST_* */
	uint32_t walk_pages;
};

/* Takes one sample on the caller's CPU. -EOPNOTSUPP means that the probe was refused. */
int module_sample(int fd, const struct module_request *request, struct spectoll_sample *sample);

/* Moves present pages to SPECTOLL_WALK_BASE, the only place where the module walks. */
int module_place_walk(void *start, size_t bytes);
void module_touch_walk(size_t bytes);
void module_unmap_walk(size_t bytes);

/*
 * Holds another CPU in a PAUSE loop with IBRS set or clear, until fd is closed or a minute has
 * passed. The hold is a train of windows of *window_tsc_ticks each (100 us), so keep a batch to a
 * fraction of that. Returns once the first window is over; -EOPNOTSUPP means that it was refused.
 */
int module_hold_start(int fd, int cpu, bool ibrs, uint64_t *window_tsc_ticks);

/* Whether a span of tsc_read() values, just ended, lay wholly inside one held window. */
int module_hold_covers(int fd, uint64_t from_tsc, uint64_t to_tsc, bool *inside);

#endif
