// SPDX-License-Identifier: GPL-2.0-only
#include "result/run.h"

/* clang-format off */
SHAPE(plateau_record,
      FIELD(plateau_record, cpu, WHOLE),
      FIELD(plateau_record, nops_per_cycle, OR_NULL),
      FIELD(plateau_record, width, OR_NULL),
      FIELD(plateau_record, width_source, OR_NULL),
      FIELD(plateau_record, core_ghz, OR_NULL),
      FIELD(plateau_record, benchmark),
      FIELD(plateau_record, arm));

SHAPE(run_record,
      FIELD(run_record, version),
      FIELD(run_record, started),
      FIELD(run_record, seconds, OR_NULL),
      FIELD(run_record, cpu, WHOLE),
      FIELD(run_record, core_type, OR_NULL),
      FIELD(run_record, seed, WHOLE),
      FIELD(run_record, budget_seconds, OR_NULL),
      FIELD(run_record, message_bytes, WHOLE),
      FIELD(run_record, interrupted),
      FIELD(run_record, clocksource_after, OR_NULL),
      FIELD(run_record, tsc_ghz, OR_NULL),
      LIST_OF(run_record, plateaus, plateau_record));
/* clang-format on */
