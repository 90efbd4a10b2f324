// SPDX-License-Identifier: GPL-2.0-only
/* What differs between the machines, which may explain a change better than the patch does. */
#include <fnmatch.h>
#include <string.h>

#include "base/array.h"
#include "model/comparison_parts.h"

/* A busy sibling halves the plateau; quiet runs agree within a percent or two. */
#define PLATEAU_TOLERANCE 0.05
#define NAME_BYTES (2 * ID_BYTES + 16)

/* In the order of the report. */
enum kind {
	KIND_MITIGATION,
	KIND_WORDING, /* sysfs says the same in other words */
	KIND_MACHINE,
	KIND_BUILD,
	KIND_PLACEMENT,
	KIND_TASK,
	KIND_SETUP,
	KINDS,
	KIND_IGNORED,
};

static const char *const kind_names[KINDS] = {
	"mitigation", "wording", "machine", "build", "placement", "task", "setup",
};

/* The first match decides. A key that the machine's record gains later is listed unasked. */
static const struct {
	const char *pattern;
	enum kind kind;
} kinds[] = {
	{ "boot_id", KIND_IGNORED },
	{ "module*", KIND_IGNORED }, /* it refines "mitigations", and also holds counters */
	{ "mitigations.*", KIND_MITIGATION },
	{ "vulnerabilities.*", KIND_MITIGATION },
	{ "tunables.*", KIND_MITIGATION },
	{ "kernel", KIND_BUILD },
	{ "proc_version", KIND_BUILD },
	{ "compiler", KIND_BUILD },
	{ "cmdline", KIND_SETUP },
	{ "task.*", KIND_TASK },
	{ "topology.allowed", KIND_PLACEMENT },
	{ "placement.*", KIND_PLACEMENT },
	{ "run.*", KIND_SETUP },
	{ "app*", KIND_SETUP },
	{ "*", KIND_MACHINE },
};

static int add_member(json_t *state, enum side side, const char *group, const char *key,
		      json_t *value)
{
	char name[NAME_BYTES];

	snprintf(name, sizeof(name), "%.*s.%.*s", ID_BYTES, group, ID_BYTES, key);
	return traits_add(state, side, name, value, 0);
}

static int add_machine(json_t *state, enum side side, json_t *machine)
{
	const char *key, *inner_key;
	json_t *value, *inner;
	int err = 0;

	json_object_foreach(machine, key, value) {
		/* Elsewhere null is unknown. */
		if (json_is_null(value) && !strcmp(key, "hypervisor"))
			err = err ?: traits_add_text(state, side, key, "none");
		else if (!json_is_object(value))
			err = err ?: traits_add(state, side, key, value, 0);
		json_object_foreach(value, inner_key, inner)
			err = err ?: add_member(state, side, key, inner_key, inner);
	}
	return err;
}

static int add_run(json_t *state, enum side side, const json_t *run)
{
	json_t *cpu = json_object_get(run, "cpu"), *plateau;
	int err = 0;
	size_t i;

	json_array_foreach(json_object_get(run, "plateaus"), i, plateau) {
		bool is_peer = cpu && json_figure_value(cpu) !=
					      json_figure_value(json_object_get(plateau, "cpu"));

		/* A plateau that one benchmark or arm has to itself is meant to be off. */
		if (!json_object_get(plateau, "benchmark") && !json_object_get(plateau, "arm"))
			err = err   ?:
				      traits_add(state, side, is_peer ? "plateau.peer" : "plateau",
						 json_object_get(plateau, "nops_per_cycle"),
						 PLATEAU_TOLERANCE);
	}
	err = err ?: add_member(state, side, "placement", "cpu", cpu);
	err = err   ?:
		      add_member(state, side, "placement", "core_type",
				 json_object_get(run, "core_type"));
	err = err ?: add_member(state, side, "run", "version", json_object_get(run, "version"));
	return err   ?:
		       add_member(state, side, "run", "message_bytes",
				  json_object_get(run, "message_bytes"));
}

/* What an application's row measured. Its other keys are outcomes, which always differ. */
static int add_workload(json_t *state, enum side side, const struct row *row)
{
	static const char *const keys[][2] = {
		{ "app", "command" },	{ "app", "metric" },	  { "pgbench", "mode" },
		{ "pgbench", "scale" }, { "pgbench", "clients" }, { "pgbench", "server_version" },
	};
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(keys); i++) {
		/* pgbench's command names a socket in a temporary folder. */
		if (!strcmp(keys[i][1], "command") && json_object_get(row_json(row), "pgbench"))
			continue;
		err = add_member(
			state, side, row->id, keys[i][1],
			json_object_get(json_object_get(row_json(row), keys[i][0]), keys[i][1]));
	}
	return err;
}

static int add_row(json_t *state, enum side side, const struct row *row)
{
	json_t *placement = json_object_get(row_json(row), "placement");
	json_t *cpus = json_object_get(row_json(row), "cpus");
	int err = add_member(state, side, "placement", row->id, placement);

	if (!err && json_is_string(placement) && json_array_size(cpus) > 1 &&
	    !json_equal(json_array_get(cpus, 0), json_array_get(cpus, 1)))
		err = add_member(state, side, "placement", json_string_value(placement), cpus);
	return err ?: add_workload(state, side, row);
}

int comparison_state_add(struct comparison *comparison, enum side side, const struct result *result)
{
	json_t *state = comparison->state, *files, *value;
	const char *key;
	int err;

	err = add_machine(state, side, result->machine.kept.source) ?:
		      add_run(state, side, json_object_get(result->more, "run"));
	for (size_t i = 0; !err && i < result->row_count; i++) {
		if (row_has_value(&result->rows[i]) &&
		    comparison_selects(comparison, result->rows[i].id))
			err = add_row(state, side, &result->rows[i]);
	}
	/* The names tell a file that this kernel lacks from one that could not be read. */
	files = json_object_get(result->machine.kept.source, "vulnerabilities");
	json_object_foreach(files, key, value) {
		if (!err && json_object_set_new(comparison->sysfs_files[side], key, json_true()))
			err = fail_no_memory();
	}
	return err;
}

static const char *sysfs_file(const char *name)
{
	static const char prefix[] = "vulnerabilities.";

	return strncmp(name, prefix, strlen(prefix)) != 0 ? NULL : name + strlen(prefix);
}

/* The text of a file in sysfs that only one side's kernel has, or NULL. */
static const char *lone_text(const struct comparison *comparison, const char *name)
{
	for (enum side side = BEFORE; sysfs_file(name) && side < SIDES; side++) {
		const json_t *others = comparison->sysfs_files[!side];
		const char *text = traits_text(comparison->state, name, side);

		if (*text && json_object_size(others) && !json_object_get(others, sysfs_file(name)))
			return text;
	}
	return NULL;
}

/* Kernels have called one and the same safe RET both "Mitigation: " and "Vulnerable: ". */
static bool is_reworded(const struct comparison *comparison, const char *name)
{
	const char *before = strchr(traits_text(comparison->state, name, BEFORE), ':');
	const char *after = strchr(traits_text(comparison->state, name, AFTER), ':');
	const char *lone = lone_text(comparison, name);

	if (lone)
		return !strcmp(lone, "Not affected") || !strcmp(lone, "Vulnerable");
	return sysfs_file(name) && before && after && !strcasecmp(before, after) &&
	       !traits_mixed(comparison->state, name, BEFORE) &&
	       !traits_mixed(comparison->state, name, AFTER);
}

static enum kind kind_of(const struct comparison *comparison, const char *name)
{
	size_t i = 0;

	if (is_reworded(comparison, name))
		return KIND_WORDING;
	while (i + 1 < ARRAY_SIZE(kinds) && fnmatch(kinds[i].pattern, name, 0))
		i++;
	return kinds[i].kind;
}

static bool differs(const struct comparison *comparison, const char *name)
{
	double tolerance = fnmatch("plateau*", name, 0) ? 0 : PLATEAU_TOLERANCE;

	return traits_differ(comparison->state, name, tolerance) || lone_text(comparison, name);
}

static json_t *side_value(const json_t *state, const char *name, enum side side)
{
	json_t *values = traits_values(state, name, side);

	return json_array_size(values) > 1 ? values : json_array_get(values, 0) ?: json_null();
}

/* Returns how many differences of this kind there are, or a negative errno. */
static int list_kind(struct comparison *comparison, enum kind kind, json_t *differences)
{
	json_t *state = comparison->state, *values;
	const char *name;
	int count = 0, err = 0;

	json_object_foreach(state, name, values) {
		if (kind_of(comparison, name) != kind)
			continue;
		for (enum side side = BEFORE; !err && side < SIDES; side++) {
			if (traits_mixed(state, name, side))
				err = comparison_note(comparison,
						      "%s mixes runs that differ in %s; "
						      "keep each state in a folder of its own.",
						      side_name(side), name);
		}
		if (err || !differs(comparison, name))
			continue;
		count++;
		if (json_array_append_new(differences,
					  json_pack("{s:s, s:o, s:O, s:O}", "kind",
						    kind_names[kind], "name", json_text(name),
						    "before", side_value(state, name, BEFORE),
						    "after", side_value(state, name, AFTER))))
			err = fail_no_memory();
	}
	return err ?: count;
}

static int add_cautions(struct comparison *comparison, const int counts[KINDS])
{
	const struct {
		bool applies;
		const char *text;
	} cautions[] = {
		{ counts[KIND_MITIGATION], "The mitigations differ, so a change may be their cost "
					   "and no fault of a patch." },
		/* nopcid and nosmt change no mitigation, and yet what each costs. */
		{ !counts[KIND_MITIGATION] && differs(comparison, "cmdline") &&
			  !differs(comparison, "flags") && !differs(comparison, "smt"),
		  "The command lines differ but give the same mitigations: credit no change to "
		  "one." },
		{ differs(comparison, "microcode"),
		  "The microcode differs, which alone can change what an instruction costs." },
		{ counts[KIND_BUILD],
		  "Two kernel builds differ by more than their mitigations: code layout alone can "
		  "move a micro-benchmark by several percent." },
		{ differs(comparison, "plateau") || differs(comparison, "plateau.peer"),
		  "The plateau (NOPs per cycle) changed: one side probably shared its core with a "
		  "busy sibling. Measure that side again before you trust a verdict." },
		{ counts[KIND_PLACEMENT],
		  "The placement differs; give both sides the same --cpu and the same cpuset." },
		{ counts[KIND_TASK],
		  "The task's own state differs. A container's seccomp filter slows every system "
		  "call, and may force SSBD or STIBP on." },
	};
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(cautions); i++)
		err = cautions[i].applies ? comparison_note(comparison, "%s", cautions[i].text) : 0;
	return err;
}

int comparison_state_report(struct comparison *comparison, json_t *report)
{
	json_t *differences = json_array();
	int counts[KINDS];

	if (json_object_set_new(report, "differences", differences))
		return fail_no_memory();
	json_sort_keys(comparison->state);
	for (enum kind kind = 0; kind < KINDS; kind++) {
		counts[kind] = list_kind(comparison, kind, differences);
		if (counts[kind] < 0)
			return counts[kind];
	}
	if (json_object_update_new(report,
				   json_pack("{s:b, s:b, s:b}", "same_mitigations",
					     !counts[KIND_MITIGATION], "same_machine",
					     !(counts[KIND_MITIGATION] + counts[KIND_MACHINE] +
					       counts[KIND_PLACEMENT] + counts[KIND_TASK]),
					     "same_build", !counts[KIND_BUILD])))
		return fail_no_memory();
	return add_cautions(comparison, counts);
}
