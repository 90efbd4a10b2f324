/* SPDX-License-Identifier: GPL-2.0-only */
/* JSON values, for the parts of the record that have no struct. */
#ifndef SPECTOLL_RESULT_BRIDGE_H
#define SPECTOLL_RESULT_BRIDGE_H

#include <jansson.h>
#include <stdio.h>

/* A loaded row's JSON. */
#define row_json(row) ((json_t *)(row)->kept.source)

/* JSON values that are never refused: null for NAN or NULL, U+FFFD for bad UTF-8. */
json_t *json_figure(double value);
json_t *json_text(const char *text);
double json_figure_value(const json_t *value); /* NAN unless it is a number */
/* Puts an object's keys in order, so that output does not depend on how a file was saved. */
void json_sort_keys(json_t *object);
int json_print(const json_t *value, FILE *out);
int json_save(const json_t *value, const char *path); /* atomically */

#endif
