// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "engine/plateau.h"

/* NOPs per cycle go into a histogram on a log scale, from 0.25 to about 30. */
#define LOWEST 0.25
#define BIN 0.002
/* A plateau reaches this many bins, 0.8%, to either side. */
#define REACH 4
/* A steadily busy sibling makes a false plateau at half to two thirds of the core's width. */
#define MIN_SHARE_OF_WIDTH 0.9
#define MIN_BATCHES 5

static const struct {
	const char *vendor;
	int family;
	unsigned char models[28]; /* none means all */
	double width;
} widths[] = {
	/* clang-format off */
	/* Sandy Bridge to Comet Lake and Cooper Lake */
	{ "GenuineIntel", 6, { 0x2a, 0x2d, 0x3a, 0x3e, 0x3c, 0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f,
			       0x56, 0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6 }, 4 },
	/* Ice Lake, Tiger Lake, Rocket Lake */
	{ "GenuineIntel", 6, { 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7 }, 5 },
	/* The large cores of Alder, Raptor and Meteor Lake; Sapphire, Emerald and Granite Rapids */
	{ "GenuineIntel", 6, { 0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xaa, 0xac, 0x8f, 0xcf, 0xad, 0xae }, 6 },
	/* Zen to Zen 2 */
	{ "AuthenticAMD", 0x17, { 0 }, 5 },
	/* Zen 3; later cores fuse NOPs, so their width says little */
	{ "AuthenticAMD", 0x19, { 0x01, 0x08, 0x21, 0x40, 0x44, 0x50 }, 6 },
	/* clang-format on */
};

/* A guest on one of these is not told which type of core it is on. */
static const unsigned char hybrid_models[] = { 0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xaa, 0xac, 0 };

static bool is_listed(const unsigned char *models, int model)
{
	while (*models && *models != model)
		models++;
	return *models;
}

double core_width(const struct machine *machine, int cpu)
{
	const char *type = topology_core_type(machine->topology, cpu);

	if (type && strcmp(type, "core") != 0)
		return 0;
	if (!type && machine->facts.hypervisor && machine->facts.family == 6 &&
	    is_listed(hybrid_models, machine->facts.model))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
		if (!strcmp(machine->facts.vendor, widths[i].vendor) &&
		    machine->facts.family == widths[i].family &&
		    (!widths[i].models[0] || is_listed(widths[i].models, machine->facts.model)))
			return widths[i].width;
	}
	return 0;
}

static bool agree(double a, double b, double tolerance)
{
	return fabs(a / b - 1) <= tolerance;
}

static bool is_steady(struct reference before, struct reference after)
{
	return agree(before.ticks_per_cycle, after.ticks_per_cycle, MAX_CLOCK_DRIFT) &&
	       agree(before.nops_per_cycle, after.nops_per_cycle, 2 * REACH * BIN);
}

static int bin_of(double nops_per_cycle)
{
	return fmin(fmax(log(nops_per_cycle / LOWEST) / BIN, REACH), PLATEAU_BINS - 1 - REACH);
}

static double middle_of(double bin)
{
	return LOWEST * exp((bin + 0.5) * BIN);
}

static uint32_t count_around(const struct plateau *plateau, int bin)
{
	uint32_t count = 0;

	for (int i = bin - REACH; i <= bin + REACH; i++)
		count += plateau->bins[i];
	return count;
}

void plateau_add(struct plateau *plateau, struct reference before, struct reference after)
{
	int bin;

	if (!is_steady(before, after))
		return;
	bin = bin_of((before.nops_per_cycle + after.nops_per_cycle) / 2);
	plateau->bins[bin]++;
	plateau->ticks_per_cycle[bin] += before.ticks_per_cycle;
	plateau->steady_count++;
}

/* The fastest level that more than a stray few batches reached. */
static double best_seen(const struct plateau *plateau)
{
	for (int bin = PLATEAU_BINS - 1 - REACH; bin >= REACH; bin--) {
		if (count_around(plateau, bin) >= MAX(2 * MIN_BATCHES, plateau->steady_count / 100))
			return middle_of(bin - REACH);
	}
	return 0;
}

void plateau_update(struct plateau *plateau)
{
	uint32_t most = MIN_BATCHES - 1;
	double moment = 0;
	int densest = 0;

	/* Where a benchmark loads the sibling on purpose, the usual level is the right one. */
	plateau->width = plateau->owner ? 0 : fmax(plateau->known_width, best_seen(plateau));
	for (int bin = bin_of(fmax(MIN_SHARE_OF_WIDTH * plateau->width, LOWEST));
	     bin < PLATEAU_BINS - REACH; bin++) {
		uint32_t count = count_around(plateau, bin);

		if (count > most) {
			most = count;
			densest = bin;
		}
	}
	for (int bin = densest - REACH; densest && bin <= densest + REACH; bin++)
		moment += (double)bin * plateau->bins[bin];
	plateau->nops_per_cycle = densest ? middle_of(moment / most) : NAN;
}

bool plateau_holds(const struct plateau *plateau, struct reference before, struct reference after)
{
	return agree(before.nops_per_cycle, plateau->nops_per_cycle, REACH * BIN) &&
	       agree(after.nops_per_cycle, plateau->nops_per_cycle, REACH * BIN) &&
	       is_steady(before, after);
}

double plateau_ticks_per_cycle(const struct plateau *plateau)
{
	double sum = 0;
	int middle;

	if (isnan(plateau->nops_per_cycle))
		return NAN;
	middle = bin_of(plateau->nops_per_cycle);
	for (int bin = middle - REACH; bin <= middle + REACH; bin++)
		sum += plateau->ticks_per_cycle[bin];
	return sum / count_around(plateau, middle);
}
