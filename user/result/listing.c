// SPDX-License-Identifier: GPL-2.0-only
#include "result/listing.h"

/* clang-format off */
SHAPE(entry,
      FIELD(entry, id),
      FIELD(entry, name),
      FIELD(entry, per),
      FIELD(entry, summary),
      FIELD_AS(entry, in_default_run, "default"),
      FIELD(entry, changes_system),
      FIELD(entry, control),
      FIELD(entry, curve),
      FIELD(entry, available),
      FIELD(entry, reason));

SHAPE(listing,
      LIST_OF(listing, benchmarks, entry),
      LIST_OF(listing, arms, entry));
/* clang-format on */
