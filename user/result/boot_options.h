/* SPDX-License-Identifier: GPL-2.0-only */
/* The table of boot options as JSON, which is how spectoll-lab knows them. */
#ifndef SPECTOLL_RESULT_BOOT_OPTIONS_H
#define SPECTOLL_RESULT_BOOT_OPTIONS_H

#include "mitigation/boot_options.h"
#include "result/codec.h"

extern const struct shape boot_option_shape;

#endif
