// SPDX-License-Identifier: GPL-2.0-only
/* spectoll show: prints saved results. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cmd/command.h"
#include "cmd/deliver.h"
#include "output/format.h"
#include "result/folder.h"
#include "output/terminal.h"

static struct delivery delivery;

static const struct option_spec options[] = {
	DELIVERY_OPTIONS(delivery),
	{ "build-id", 0, "ORIGIN:ID", "The build that a kcidb export belongs to",
	  .text = &kcidb_build_id },
	VERBOSE_OPTION("Also print how each figure of the answer was made"),
	{ 0 },
};

struct collection {
	const struct format *format;
	FILE *body;
	size_t count;
};

static int add_result(const char *path, struct result *result, void *context)
{
	struct collection *all = context;
	size_t index = all->count++;

	return all->format->add ? all->format->add(result, path, index, all->body) :
				  all->format->print(result, all->body);
}

/* Nothing is printed until every file has loaded, so that no reader gets half an export. */
static int show_several(char **paths)
{
	struct collection all = { .format = format_find(delivery.json	? "json" :
							delivery.format ?:
									  "text") };
	char *body = NULL;
	size_t bytes;
	int err = 0;

	if (delivery.path)
		return fail(EINVAL, "-o saves one result; redirect the output to keep several");
	all.body = open_memstream(&body, &bytes);
	if (!all.body)
		return fail_no_memory();
	for (; !err && *paths; paths++)
		err = result_for_each(*paths, add_result, &all);
	if (fclose(all.body) && !err)
		err = fail_no_memory();
	if (!err && all.format->finish)
		err = all.format->finish(body, all.count, stdout);
	else if (!err)
		fputs(body, stdout);
	free(body);
	return err;
}

static int check_build_id(const char *id)
{
	size_t origin = id ? strspn(id, "abcdefghijklmnopqrstuvwxyz0123456789_") : 0;

	if (id && (!origin || id[origin] != ':'))
		return fail(EINVAL, "--build-id needs ORIGIN:ID, where ORIGIN is your CI system's "
				    "name in KCIDB: lower-case letters, digits and '_'");
	return 0;
}

static int show(int count, char **operands)
{
	struct result result;
	struct stat st;
	int err = check_build_id(kcidb_build_id) ?: delivery_check(&delivery);

	if (!err && (count > 1 || (!stat(operands[0], &st) && S_ISDIR(st.st_mode))))
		return show_several(operands);
	err = err ?: result_load(operands[0], &result);
	if (err)
		return err;
	err = deliver(&delivery, &result);
	result_free(&result);
	return err;
}

static const struct command show_command = {
	.name = "show",
	.synopsis = "FILE... [--format NAME]",
	.summary = "Print saved results, or export them",
	.examples = "spectoll show result.json --verbose\n"
		    "spectoll show before/*.json --format csv",
	.options = options,
	.min_operands = 1,
	.max_operands = -1,
	.run = show,
};
COMMAND(show_command)
