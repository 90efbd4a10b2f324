/* SPDX-License-Identifier: GPL-2.0-only */
/* Texts in the parts of the record that have no struct yet. */
#ifndef SPECTOLL_MACHINE_RECORD_H
#define SPECTOLL_MACHINE_RECORD_H

#include <jansson.h>
#include <stdbool.h>

void record_set(json_t *object, const char *key, const char *text);

const char *record_text(const json_t *object, const char *key);
bool record_is(const json_t *object, const char *key, const char *text);
bool record_is_true(const json_t *object, const char *key);

#endif
