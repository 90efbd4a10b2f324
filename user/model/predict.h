/* SPDX-License-Identifier: GPL-2.0-only */
/* Prices a profile's events with a breakdown. What comes out is a prediction, not a measurement. */
#ifndef SPECTOLL_MODEL_PREDICT_H
#define SPECTOLL_MODEL_PREDICT_H

#include "result/result.h"

/* Whether a result has true costs to give. The failure says why not. */
int predict_check_costs(const struct result *costs);

/*
 * Adds the branches, the direct cost, its lines, the class, the caveats and the prediction for the
 * `ib` arm to the result's "profile". The costs may be the result itself; the path is NULL then.
 */
int predict_profile(struct result *result, const struct result *costs, const char *path);

#endif
