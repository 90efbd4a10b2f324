/* SPDX-License-Identifier: GPL-2.0-only */
/* A machine's facts as JSON: the "machine" of a result, a status or a census. */
#ifndef SPECTOLL_RESULT_MACHINE_H
#define SPECTOLL_RESULT_MACHINE_H

#include "mitigation/facts.h"
#include "result/codec.h"

extern const struct shape machine_facts_shape, module_facts_shape;

/*
 * Takes the machine from any JSON that spectoll saved. -ENOMSG means that the text is something
 * else. The caller frees the facts, which codec_init() has made, even after a failure.
 */
int machine_facts_parse(const char *text, struct machine_facts *machine);

#endif
