// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "base/file.h"
#include "result/census.h"
#include "result/codec_json.h"
#include "result/decode.h"

#define CENSUS_FORMAT 1

static int check_counts(void *record)
{
	const struct branch_counts *counts = record;

	if (counts->returns < 0 || counts->function_returns < 0 || counts->indirect_branches < 0 ||
	    counts->thunked_returns < 0 || counts->thunked_indirect_branches < 0)
		return fail(EINVAL, "a count of branches is negative");
	return 0;
}

/* clang-format off */
SHAPE_WITH(branch_counts, check_counts,
	FIELD(branch_counts, returns, STRICT),
	FIELD(branch_counts, function_returns, STRICT),
	FIELD(branch_counts, indirect_branches, STRICT),
	FIELD(branch_counts, thunked_returns, STRICT),
	FIELD(branch_counts, thunked_indirect_branches, STRICT));

SHAPE(census_operation,
	FIELD(census_operation, id, REQUIRED),
	FIELD(census_operation, syscalls_per_op, STRICT),
	OBJECT(census_operation, counts, branch_counts, STRICT),
	OBJECT(census_operation, mean_counts, branch_counts, STRICT),
	OBJECT(census_operation, schedule_counts, branch_counts, STRICT));

SHAPE(census,
	OBJECT(census, machine, machine_facts, REQUIRED),
	LIST_OF(census, operations, census_operation, REQUIRED));

SHAPE(counts_record,
	FIELD(counts_record, file),
	FIELD(counts_record, kernel),
	MAP_OF(counts_record, operations, branch_counts));
/* clang-format on */

/* Before any field is read, since another format or another kind of file may use the same keys. */
static int check_outline(const json_t *top)
{
	double format = json_number_value(json_object_get(top, "format"));

	if (!same(json_string_value(json_object_get(top, "kind")), "census"))
		return fail(ENOMSG, "not a census; make one with 'spectoll-lab census -o FILE'");
	if (format > CENSUS_FORMAT)
		return fail(ENOTSUP,
			    "format %g is newer than the format %d that this spectoll reads; "
			    "use a newer spectoll",
			    format, CENSUS_FORMAT);
	if (format != CENSUS_FORMAT)
		return fail(EINVAL, "\"format\" must be the number %d", CENSUS_FORMAT);
	return 0;
}

int census_load(const char *path, struct census *census)
{
	json_t *top;
	size_t bytes;
	char *text;
	int err = file_read(path, RESULT_MAX_BYTES, &text, &bytes);

	codec_init(&census_shape, census);
	if (err)
		return err;
	err = result_decode(text, bytes, &top);
	if (err == -ENODATA)
		err = fail(ENODATA, "%s; make a census with 'spectoll-lab census -o FILE'",
			   bytes ? "not JSON" : "the file is empty");
	err = err ?: check_outline(top);
	err = err ?: codec_read(&census_shape, top, census);
	json_decref(top);
	free(text);
	if (!err)
		return 0;
	codec_free(&census_shape, census);
	return fail(-err, "%s: %s", path, failure());
}
