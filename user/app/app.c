// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <string.h>

#include "app/tally.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/random.h"
#include "engine/progress.h"
#include "machine/knob.h"

/* Each is given once a run, however many rounds have cause for it. */
enum concern {
	CONCERN_RATE,
	CONCERN_READING,
	CONCERN_TEARDOWN,
	CONCERN_NO_SERVER,
	CONCERNS,
};

struct study {
	const struct app_request *request;
	struct result *result;
	struct tally tallies[MAX_ARMS];
	char unit[ID_BYTES]; /* of the first reading */
	bool warned[CONCERNS];
};

static bool is_news(struct study *study, enum concern concern)
{
	if (study->warned[concern])
		return false;
	progress_clear();
	study->warned[concern] = true;
	return true;
}

static void voice_concerns(struct study *study, const struct arm *arm, const struct trial *trial)
{
	const struct metric_kind *kind = study->request->metric.kind;
	const char *last_line = strrchr(trial->cleanup.tail, '\n');

	if (trial->cleanup.err && !trial->failure.err && is_news(study, CONCERN_TEARDOWN))
		result_warn(study->result, "%s%s%s", trial->cleanup.cause,
			    *trial->cleanup.tail ? APP_TAIL_MARK : "",
			    last_line ? last_line + 1 : trial->cleanup.tail);
	if (trial->failure.err)
		return;
	if (trial->reading.rate_limited && is_news(study, CONCERN_RATE))
		result_warn(study->result,
			    "%s is rate-limited, so its figure repeats the rate asked for and can "
			    "show no cost; take the limit off",
			    kind->name);
	if (*trial->reading.caveat && is_news(study, CONCERN_READING))
		result_warn(study->result, "under the arm '%s', %s", arm->name,
			    trial->reading.caveat);
	if (kind->needs_server && arm->enter_task && isnan(trial->server_cpu_seconds) &&
	    is_news(study, CONCERN_NO_SERVER))
		result_warn(study->result,
			    "--setup left no server running, so unless the command starts one, the "
			    "arm '%s' reaches only the client",
			    arm->name);
}

/* An arm that is refused from the start was never there to measure; a later refusal is a fault. */
static void drop_arm(struct tally *tally, const struct mishap *mishap)
{
	tally->status = mishap->err == -EOPNOTSUPP && !tally->count ? ROW_SKIPPED : ROW_FAILED;
	tally->mishap = *mishap;
}

/* fio, for one, gives read IOPS if there are any and write IOPS if not. */
static void check_unit(struct study *study, struct trial *trial)
{
	if (!*study->unit)
		memcpy(study->unit, trial->reading.unit, sizeof(study->unit));
	if (strcmp(study->unit, trial->reading.unit) != 0)
		mishap_set(&trial->failure,
			   fail(EINVAL, "this round gave %s, and an earlier one %s",
				trial->reading.unit, study->unit),
			   NULL);
}

/* Fails only if the machine is not as it was, which spoils every later round. */
static int take_round(struct study *study, struct tally *tally)
{
	struct trial trial = { 0 };

	if (arm_enter_system(tally->arm))
		mishap_set(&trial.failure, -EOPNOTSUPP, NULL);
	else
		trial_run(study->request, tally->arm, tally->count + 1, &trial);
	if (!trial.failure.err)
		check_unit(study, &trial);
	if (!trial.failure.err)
		tally_add(tally, &trial);
	else if (!interrupted())
		drop_arm(tally, &trial.failure);
	voice_concerns(study, tally->arm, &trial);
	return knobs_restore()			   ?:
		       trial.cleanup.err == -EBUSY ? fail(EBUSY, "%s", trial.cleanup.cause) :
						     0;
}

static int take_passes(struct study *study)
{
	const struct app_request *request = study->request;
	double started = now_seconds();
	uint64_t random = request->seed;
	size_t order[MAX_ARMS];
	int err = 0;

	for (size_t i = 0; i < request->arms.count; i++)
		order[i] = i;
	for (long pass = 0; pass < request->rounds; pass++) {
		random_shuffle(&random, order, request->arms.count);
		for (size_t i = 0; i < request->arms.count && !err && !interrupted(); i++) {
			struct tally *tally = &study->tallies[order[i]];

			if (tally->status != ROW_OK)
				continue;
			progress_show("round %ld of %ld  %.0f s  %s %s", pass + 1, request->rounds,
				      now_seconds() - started, request->id, tally->arm->name);
			err = take_round(study, tally);
		}
	}
	progress_clear();
	return err;
}

/* Without the TSC, every reading of the time is a system call, and the workload a different one. */
static int check_clock(struct study *study, const char *before)
{
	char after[64];

	machine_clocksource(after, sizeof(after));
	if (!strcmp(before, after) || !strcmp(after, "tsc"))
		return 0;
	for (size_t i = 0; i < study->request->arms.count; i++)
		study->tallies[i].clock_changed = true;
	return result_warn(study->result, "the clock source changed from %s to %s during the run",
			   before, after);
}

static int measure(struct study *study, const struct machine *machine)
{
	struct result *result = study->result;
	char clock[64];
	int err = 0;

	if (knobs_left_changed())
		err = result_warn(result, "another run has changed the system; if it was killed, "
					  "run 'spectoll restore'");
	for (size_t i = 0; i < study->request->arms.count; i++) {
		struct mishap refusal;

		if (!arm_check(study->tallies[i].arm, machine))
			continue;
		mishap_set(&refusal, -EOPNOTSUPP, NULL);
		drop_arm(&study->tallies[i], &refusal);
	}
	machine_clocksource(clock, sizeof(clock));
	if (!err && take_passes(study))
		err = result_warn(result, "the run ended early: %s", failure());
	if (!err && interrupted())
		err = result_warn(result, "the run was interrupted; the finished rounds are kept");
	err = err ?: check_clock(study, clock);
	for (size_t i = 0; i < study->request->arms.count && !err; i++)
		err = tally_add_row(&study->tallies[i], &study->tallies[0], study->request, result);
	return err;
}

int app_run(const struct app_request *request, const struct machine *machine, struct result *result)
{
	struct study study = { .request = request, .result = result };
	int err = 0;

	for (size_t i = 0; i < request->arms.count && !err; i++)
		err = tally_init(&study.tallies[i], request->arms.arms[i], request->rounds);
	err = err ?: measure(&study, machine);
	for (size_t i = 0; i < request->arms.count; i++)
		tally_free(&study.tallies[i]);
	return err;
}
