#include "cli/hunt/hunt.h"

#include "cli/base/fail.h"
#include "cli/base/seconds.h"
#include "cli/hunt/diagnose/diagnose.h"
#include "cli/hunt/exec/catalog.h"
#include "cli/hunt/exec/debugger.h"
#include "cli/hunt/exec/executor.h"
#include "cli/hunt/exec/halt.h"
#include "cli/hunt/output/diagnosis.h"
#include "cli/hunt/output/output.h"
#include "cli/hunt/output/progress.h"
#include "cli/hunt/plan/plan.h"
#include "cli/hunt/search/statistics.h"
#include "cli/read/symbols.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { REPLAY_PASSES = 0, REPLAY_FAILS = 1, REPLAY_ERROR = 2, REPLAY_UNCLEAR = 4 };
enum { RUNS_LIMIT = 10000, PLAIN_CHECKS = 2 };

/* The plan's time limit is multiplied by the first, since this machine may be slower than the
 * hunt's, and also by the second for the run with every check on. */
enum { SLOWER_MACHINE_FACTOR = 4, FULL_CHECKS_FACTOR = 10 };

struct replay {
    struct plan plan;
    struct executor executor;
    struct observation run; /* the latest */
    bool was_echoed;
    unsigned runs, passes;
    bool *reached; /* for each landmark, in any run that collected for it */
};

static struct flag_value gdb, at_use, runs, timeout, whole_output;

static const struct flag flags[] = {
    {.name = "gdb",
     .meaning = "Stop in gdb just before the plan's first collection. The exit status is then 0, "
                "2 if gdb fails, or 4 if there was no collection and no crash.",
     .value = &gdb},
    {.name = "at-use",
     .meaning = "Like --gdb, but with every check on, and stop where the dead object is used or "
                "the fault is proved.",
     .value = &at_use},
    {.name = "runs",
     .type = FLAG_NUMBER,
     .value_name = "N",
     .least = 1,
     .most = RUNS_LIMIT,
     .meaning = "How many runs must pass. By default that follows from how often the plan failed.",
     .value = &runs},
    {.name = "timeout",
     .type = FLAG_TEXT,
     .value_name = "TIME",
     .meaning = "Call a run a hang after this long, beyond the cost of its collections.",
     .value = &timeout},
    {.name = "whole-output",
     .meaning = "Show all of a runtime's crash report, and not only its first line.",
     .value = &whole_output},
    {0},
};

static void run_once(struct replay *replay, bool echoes)
{
    observation_free(&replay->run);
    replay->was_echoed = echoes;
    if (echoes)
        replay->executor.echo = whole_output.given ? ECHO_EVERYTHING : ECHO_WITHOUT_CRASH_REPORT;
    replay->run = observe(&replay->executor.observer, &replay->plan.schedule);
    replay->executor.echo = ECHO_NOTHING;
    replay->runs++;
    halt_finish();
}

/* Looks for each landmark among the spots of the latest run, and schedules what stands for it.
 * False if that run had already collected at all of those. */
static bool follow_landmarks(struct replay *replay)
{
    struct plan *plan = &replay->plan;
    struct spot_list found = {0}, collected = collected_spots(&replay->run);
    for (size_t i = 0; i < plan->landmark_count; i++)
        replay->reached[i] |=
            landmark_find(&plan->landmarks[i], &replay->run, plan->schedule.in_any_test, &found);

    struct spot_list missed = {0};
    spots_mark(collected);
    for (size_t i = 0; i < found.count; i++)
        if (!spot_is_marked(found.items[i]))
            APPEND(missed.items, missed.count,
                   plan->schedule.in_any_test ? spot_of(found.items[i]->site, NULL)
                                              : found.items[i]);
    size_t before = plan->schedule.spots.count;
    spots_join(&plan->schedule.spots, missed);
    free(missed.items);
    free(collected.items);
    free(found.items);
    return plan->schedule.spots.count > before;
}

/* The failure of a run that the plan is about, or else its first, or NULL. */
static const struct failure *failure_of(const struct replay *replay, const struct observation *run)
{
    const struct failure *own = failure_in(run, replay->plan.test);
    for (size_t i = 0; replay->plan.test == NULL && i < run->failure_count; i++)
        if (run->failures[i].evidence == EVIDENCE_PROOF)
            return &run->failures[i];
    /* With the other tests left out, the command's own status says nothing of this one. */
    if (own != NULL || replay->plan.test != NULL || run->failure_count == 0)
        return own;
    return run->failures;
}

/* A plan with no test holds the ending of the whole command. */
static struct ending ending_in(const struct replay *replay, const struct observation *run)
{
    const struct failure *failure = failure_of(replay, run);
    if (failure == NULL)
        return (struct ending){.how = ENDED_WELL};
    return replay->plan.test == NULL && is_failure(run->ending) ? run->ending : failure->ending;
}

static bool ends_as_planned(const struct replay *replay)
{
    const struct failure *failure = failure_of(replay, &replay->run);
    struct ending planned = replay->plan.ending;
    return failure != NULL && (!is_failure(planned) || failure->evidence == EVIDENCE_PROOF ||
                               same_ending(ending_in(replay, &replay->run), planned));
}

/* An exit status of 1 may as well be a missing file or another test. */
static bool fails_without_stress(struct replay *replay)
{
    const struct plan *plan = &replay->plan;
    struct ending ending = ending_in(replay, &replay->run);
    struct schedule unstressed = plan->schedule;
    bool fails = failure_of(replay, &replay->run)->evidence < EVIDENCE_CRASH &&
                 plan->plain_tally.failed == 0;
    unstressed.mode = plan->schedule.in_any_test ? RUN_PLAIN : RUN_IDLE;
    for (unsigned i = 0; i < PLAIN_CHECKS && fails; i++) {
        struct observation run = observe(&replay->executor.observer, &unstressed);
        fails = same_ending(ending_in(replay, &run), ending);
        observation_free(&run);
    }
    halt_finish();
    return fails;
}

static bool was_stressed(const struct replay *replay)
{
    const struct failure *failure = failure_of(replay, &replay->run);
    if (failure != NULL && failure->evidence == EVIDENCE_PROOF)
        return true;
    if (replay->plan.landmark_count > 0 || replay->plan.schedule.everywhere)
        return collections_of(&replay->run) > 0;
    return replay->run.spot_count > 0;
}

static bool has_run(const struct observation *run, const struct failed_code *code)
{
    for (size_t i = 0; i < run->program_count; i++)
        if (run->programs[i].collector != NULL &&
            strcmp(run->programs[i].program->name, basename(code->module)) == 0)
            return true;
    for (size_t i = 0; code->file != NULL && i < run->spot_count; i++) {
        struct native_place place = site_anchor(run->spots[i].spot->site);
        const char *file = place.code != NULL && place.code->rank != FOCUS_NONE
                               ? site_frame_at(place.code->module, place.address)->file
                               : NULL;
        if (file != NULL && strcmp(basename(file), basename(code->file)) == 0)
            return true;
    }
    return false;
}

/* What failed in the hunt and has not run again; NULL if all has. A site that was reached vouches
 * for its program. */
static const char *absentee(const struct replay *replay)
{
    const struct plan *plan = &replay->plan;
    spots_mark(replay->run.tests);
    if (plan->test != NULL && !spot_is_marked(&plan->test->itself))
        return plan->test->name;
    if (plan->landmark_count > 0 || plan->program_count == 0)
        return NULL;
    for (size_t i = 0; i < plan->program_count; i++)
        if (has_run(&replay->run, &plan->programs[i]))
            return NULL;
    return basename(plan->programs[0].module);
}

/* Runs the plan once more with every check on, as the hunt did. */
static const struct diagnosis *diagnose_fully(struct replay *replay)
{
    struct plan *plan = &replay->plan;
    struct finding finding = {0};
    finding_take(&finding, &plan->schedule, plan->schedule.spots, &replay->run,
                 failure_of(replay, &replay->run));
    if (!timeout.given && finding.failure.ending.how != ENDED_BY_HANG &&
        plan->subject.time_limit != NEVER)
        plan->subject.time_limit *= FULL_CHECKS_FACTOR;

    /* The verdict is known, and need not wait for this run. */
    fflush(stdout);
    diagnose_finding(&finding, &replay->executor.observer);
    halt_finish();
    const struct diagnosis *diagnosis = finding.diagnosis;
    finding_free(&finding);
    return diagnosis;
}

static int print_failure(struct replay *replay)
{
    const struct failure *failure = failure_of(replay, &replay->run);
    const struct diagnosis *diagnosis = failure->diagnosis;
    char *ending = ending_label(ending_in(replay, &replay->run));
    char *planned = ending_label(replay->plan.ending);
    int status = REPLAY_UNCLEAR;
    if (!was_stressed(replay)) {
        printf("Fails in another way: %s, before any site of the plan.\n", ending);
    } else if (!ends_as_planned(replay)) {
        printf("Fails in another way: %s, where the plan has %s.\n", ending, planned);
        if (failure->evidence >= EVIDENCE_POISON)
            diagnosis = diagnose_fully(replay);
    } else if (fails_without_stress(replay)) {
        printf("Fails in another way: %s, also without stress.\n", ending);
    } else {
        printf("Fails as the plan did: %s, in run %u.\n", ending, replay->runs);
        diagnosis = diagnose_fully(replay);
        status = REPLAY_FAILS;
    }
    if (diagnosis != NULL) {
        putchar('\n');
        print_diagnosis(stdout, diagnosis, failure->test != NULL ? failure->test->name : NULL);
        print_sentences(stdout, diagnosis->advice);
    }
    if (!replay->was_echoed)
        print_excerpt(stdout, failure->message, &replay->run.output);
    free(planned);
    free(ending);
    return status;
}

static void print_unreached(const struct replay *replay, size_t missed)
{
    const struct plan *plan = &replay->plan;
    printf("Not known to be fixed: it passed, but never reached %zu of the plan's %zu site%s:\n",
           missed, plan->landmark_count, plural(plan->landmark_count));
    for (size_t i = 0, shown = 0; i < plan->landmark_count && shown < SITES_SHOWN; i++)
        if (!replay->reached[i]) {
            print_landmark(stdout, &plan->landmarks[i]);
            shown++;
        }
}

static int print_pass(const struct replay *replay)
{
    const struct observation *run = &replay->run;
    size_t missed = 0;
    for (size_t i = 0; i < replay->plan.landmark_count; i++)
        missed += !replay->reached[i];

    if (missed > 0) {
        print_unreached(replay, missed);
    } else if (run->why_incomplete != NULL) {
        print_paragraph(stdout, "Not known to be fixed: %s.", run->why_incomplete);
    } else if (!was_stressed(replay)) {
        const char *why = run->why_unstressed;
        print_paragraph(stdout, "Not known to be fixed: nothing was stressed%s%s.",
                        why != NULL ? ": " : "", why != NULL ? why : "");
    } else if (absentee(replay) != NULL) {
        print_paragraph(
            stdout,
            "Not known to be fixed: it passed, but %s, which failed in the hunt, did not run.",
            absentee(replay));
    } else {
        printf("Fixed: %u run%s passed, with every site of the plan reached.\n", replay->passes,
               plural(replay->passes));
        return REPLAY_PASSES;
    }
    return REPLAY_UNCLEAR;
}

/* A run that fails in another way settles nothing while the plan's own failure may yet come. */
static int run_until_clear(struct replay *replay)
{
    const struct plan *plan = &replay->plan;
    unsigned wanted = plan->tally.runs > 0 ? runs_to_clear(plan->tally) : 1, moves = 0;
    if (runs.given)
        wanted = (unsigned)runs.number;

    struct observation other = {0};
    bool was_other_echoed = false;
    for (unsigned counted = 0; counted < wanted;) {
        run_once(replay, replay->runs == 0);
        if (ends_as_planned(replay) && was_stressed(replay))
            break;
        /* Ids that never settle, as of a script with a random name, must not go on for ever. */
        if (follow_landmarks(replay) && moves++ < wanted + 1) {
            if (moves == 1)
                tell("the code has changed since the hunt; its sites were found again by name");
            continue;
        }
        counted++;
        if (failure_of(replay, &replay->run) == NULL) {
            replay->passes++;
        } else if (other.failure_count == 0) {
            other = replay->run;
            was_other_echoed = replay->was_echoed;
            replay->run = (struct observation){0};
        }
    }
    if (other.failure_count > 0 && failure_of(replay, &replay->run) == NULL) {
        observation_free(&replay->run);
        replay->run = other;
        replay->was_echoed = was_other_echoed;
    }
    return failure_of(replay, &replay->run) != NULL ? print_failure(replay) : print_pass(replay);
}

static int run_in_debugger(struct replay *replay)
{
    struct plan *plan = &replay->plan;
    if (plan->landmark_count > 0) {
        run_once(replay, false);
        follow_landmarks(replay);
    }
    plan->schedule.verifies_fully = at_use.given;
    struct debugging run =
        debug(&plan->subject, &plan->schedule, plan->input != NULL ? plan->input : "/dev/null");
    halt_finish();
    if (run.has_attached)
        return is_failure(run.ending) ? REPLAY_ERROR : REPLAY_PASSES;

    char *label = ending_label(run.ending);
    tell("gdb had nothing to stop at: the command ended (%s) with no %s and no crash", label,
         at_use.given ? "proof" : "collection");
    free(label);
    return REPLAY_UNCLEAR;
}

static struct plan open_plan(const struct invocation *invocation)
{
    struct stat status;
    bool is_folder = stat(invocation->operand, &status) == 0 && S_ISDIR(status.st_mode);
    struct plan plan = plan_read(is_folder ? formatted("%s/" PLAN_NAME, invocation->operand)
                                           : invocation->operand);
    plan_settle_here(&plan);
    if (invocation->command != NULL)
        plan.subject.command = invocation->command;

    /* Another command may take any time, so the plan's limit says nothing about it. */
    if (timeout.given)
        plan.subject.time_limit = parse_seconds("--timeout", timeout.text);
    else if (plan.ending.how != ENDED_BY_HANG)
        plan.subject.time_limit =
            invocation->command != NULL ? NEVER : SLOWER_MACHINE_FACTOR * plan.subject.time_limit;

    int input = plan.input != NULL ? open(plan.input, O_RDONLY | O_CLOEXEC) : -1;
    if (plan.input != NULL && input < 0)
        fail("cannot read the plan's \"input\", %s: %m", plan.input);
    subject_open(&plan.subject, plan.input != NULL || gdb.given ? input : STDIN_FILENO);
    return plan;
}

static int replay(struct invocation *invocation)
{
    static struct replay replay;
    gdb.given |= at_use.given;
    replay.plan = open_plan(invocation);
    halt_prepare(NEVER);
    replay.reached = allocate(replay.plan.landmark_count + 1, sizeof *replay.reached);

    replay.executor = executor_for(&replay.plan.subject, false);

    struct spot_list *spots = &replay.plan.schedule.spots;
    spots_mark(*spots);
    for (const struct landmark *mark = replay.plan.landmarks;
         mark < replay.plan.landmarks + replay.plan.landmark_count; mark++)
        spots_add_unmarked(spots, spot_of(site_with_id(mark->id), mark->test));

    int status = gdb.given ? run_in_debugger(&replay) : run_until_clear(&replay);
    if (fflush(stdout) != 0)
        fail("cannot write to standard output: %m");
    return status;
}

const struct subcommand replay_subcommand = {
    .name = "replay",
    .summary = "Run a hunt's plan again, to debug the failure or to check a fix.",
    .description =
        "Runs the plan's command, or COMMAND, with the plan's options, seeds and input, and "
        "collects only at its sites. Start it from the folder in which the hunt was started, or "
        "from that folder of another checkout. The output of the first run is shown. If the "
        "failure comes again, one more run with every check on diagnoses it.\n"
        "A fix moves sites, so each is also looked for by its module, function and script line. "
        "A pass counts only if every site was reached.",
    .operand = "PLAN",
    .command = COMMAND_OPTIONAL,
    .flags = {flags},
    .examples =
        (const struct definition[]){
            {"gcstress replay gcstress-hunt/plan.json", "See whether the failure is still there."},
            {"gcstress replay --gdb gcstress-hunt/plan.json", "Stop at its first collection."},
            {"gcstress replay --gdb --at-use gcstress-hunt/plan.json", "Stop at the bad use."},
            {"gcstress replay plan.json -- ruby test/test_writer.rb", "Replay on one test file."},
            {0},
        },
    .statuses =
        (const struct definition[]){
            {"0", "It passes, with every site reached."},
            {"1", "It fails as the plan did."},
            {"2", "An error of gcstress or in the plan, or the command cannot start."},
            {"4", "It fails in another way, or passes with a site never reached."},
            {0},
        },
    .failure_status = REPLAY_ERROR,
    .main = replay,
};
