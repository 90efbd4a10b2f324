/* SPDX-License-Identifier: GPL-2.0-only */
/* A process that sleeps on the peer's CPU, and takes the references there when asked. */
#ifndef SPECTOLL_ENGINE_SCOUT_H
#define SPECTOLL_ENGINE_SCOUT_H

#include "engine/reference.h"

struct scout;

int scout_start(struct scout **scout, int cpu);
struct reference scout_take_reference(struct scout *scout);
bool scout_cpu_is_contended(struct scout *scout);
/* How long a cache line takes to go to the scout's CPU and back. */
double scout_round_trip_ticks(struct scout *scout);
void scout_stop(struct scout *scout);

#endif
