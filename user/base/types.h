/* SPDX-License-Identifier: GPL-2.0-only */
/* What records are made of. result/codec.h turns each into JSON and back. */
#ifndef SPECTOLL_BASE_TYPES_H
#define SPECTOLL_BASE_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/array.h"

/* Yes, no or unknown. A zeroed one is unknown, and is not on. */
struct flag {
	bool known, on;
};

#define FLAG(condition) ((struct flag){ true, (condition) })

/* A figure with its 95% interval. NAN stands for what is absent, in every record. */
struct estimate {
	double value, low, high;
};

/* A value of any type. Zeroed, it is null. */
struct scalar {
	enum {
		SCALAR_NULL,
		SCALAR_BOOL,
		SCALAR_WHOLE,
		SCALAR_REAL,
		SCALAR_TEXT,
		SCALAR_JSON, /* a list or an object, as compact JSON in `text` */
	} kind;
	double number; /* 0 or 1 for a bool */
	const char *text;
};

/* What a loaded record's file held, so that keys which this version does not know are saved too. */
struct kept {
	void *source;
	uint64_t fields_read;
	bool loaded;
};

#define LIST(type)            \
	struct {              \
		type *items;  \
		size_t count; \
	}

/* A JSON object whose keys are data. */
#define MAP(type)                 \
	LIST(struct {             \
		const char *name; \
		type value;       \
	})

/* Appends a zeroed item and returns it; or NULL, with the failure set. Earlier items may move. */
#define list_push(list) array_push((list).items, (list).count)
/* Appends a copy. Gives 0 or -ENOMEM. */
#define list_add(list, ...)                           \
	({                                            \
		__auto_type added_ = list_push(list); \
		if (added_)                           \
			*added_ = (__VA_ARGS__);      \
		added_ ? 0 : -ENOMEM;                 \
	})
#define list_for_each(item, list)                                                                 \
	for (__auto_type item = (list).items; (list).count && item < (list).items + (list).count; \
	     item++)

#endif
