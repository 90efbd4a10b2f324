/* SPDX-License-Identifier: GPL-2.0-only */
/* What other boot options would save: this boot's costs, less those of the boot that they give. */
#ifndef SPECTOLL_MODEL_SAVINGS_H
#define SPECTOLL_MODEL_SAVINGS_H

#include "result/result.h"

/* Sets result->savings. Call breakdown_build() first. */
int savings_build(struct result *result);

/* Whether the breakdown of one of those other boots reads this benchmark. */
bool savings_read(const struct machine_facts *machine, const char *id);

#endif
