#include "cli/hunt/hunt.h"

#include "cli/base/fail.h"
#include "cli/hunt/exec/debugger.h"
#include "cli/hunt/exec/halt.h"
#include "cli/hunt/exec/progress.h"
#include "cli/hunt/exec/seconds.h"
#include "cli/hunt/output/parts.h"
#include "cli/hunt/plan/checkout.h"
#include "cli/hunt/search/odds.h"
#include "cli/read/unstressed.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { REPLAY_PASSES = 0, REPLAY_FAILS = 1, REPLAY_ERROR = 2, REPLAY_UNCLEAR = 4 };
enum { RUNS_LIMIT = 10000, PLAIN_CHECKS = 2, PATIENCE = 4 };

struct replay {
    struct plan plan;
    struct trial trial; /* the latest; its schedule owns the sites */
    unsigned runs, passes;
    bool *reached; /* for each landmark, in any run that collected for it */
};

static struct flag_value gdb, runs, timeout;

static const struct flag flags[] = {
    {.name = "gdb",
     .meaning = "Stop in gdb just before the plan's first collection. The exit status is then 0, "
                "2 if gdb fails, or 4 if there was no collection and no crash.",
     .value = &gdb},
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
    {0},
};

static void run_once(struct replay *replay, bool echoes)
{
    trial_free(&replay->trial);
    replay->trial.echoes = echoes;
    trials_run(&replay->plan.subject, &replay->trial, 1, UNTIL_ALL_END);
    replay->runs++;
    halt_finish();
}

/* Looks for each landmark among the sites of the latest run, and schedules what stands for it.
 * False if that run had already collected at all of those. */
static bool follow_landmarks(struct replay *replay)
{
    struct site_list *scheduled = &replay->trial.schedule.sites, found = {0};
    landmarks_find(replay->plan.landmarks, replay->plan.landmark_count, replay->trial.visited,
                   &found, replay->reached);
    size_t before = scheduled->count;
    sites_join(scheduled, found);
    free(found.items);
    return scheduled->count > before;
}

/* An exit status of 1 may as well be a missing file or another test. */
static bool fails_without_stress(const struct replay *replay)
{
    if (replay->trial.ending.how != ENDED_BY_STATUS || replay->plan.plain_tally.failed > 0)
        return false;
    bool fails = true;
    for (unsigned i = 0; i < PLAIN_CHECKS && fails; i++) {
        struct trial plain = trial_run(&replay->plan.subject, (struct schedule){.plain = true});
        fails = same_ending(plain.ending, replay->trial.ending);
        trial_free(&plain);
    }
    halt_finish();
    return fails;
}

static bool ends_as_planned(const struct replay *replay)
{
    struct ending ending = replay->trial.ending, planned = replay->plan.ending;
    return is_failure(planned) ? same_ending(ending, planned) : is_failure(ending);
}

static bool was_stressed(const struct replay *replay)
{
    const struct trial *trial = &replay->trial;
    if (replay->plan.landmark_count > 0 || replay->plan.everywhere)
        return trial->collected.count > 0;
    return trial->visited.count > 0 || trial_fault(trial) != NULL;
}

static int tell_failure(const struct replay *replay)
{
    char *ending = ending_label(replay->trial.ending);
    char *planned = ending_label(replay->plan.ending);
    int status = REPLAY_UNCLEAR;
    if (!was_stressed(replay)) {
        printf("Fails in another way: %s, before any site of the plan.\n", ending);
    } else if (!ends_as_planned(replay)) {
        printf("Fails in another way: %s, where the plan has %s.\n", ending, planned);
    } else if (fails_without_stress(replay)) {
        printf("Fails in another way: %s, also without stress.\n", ending);
    } else {
        printf("Fails as the plan did: %s, in run %u.\n", ending, replay->runs);
        status = REPLAY_FAILS;
    }
    print_fault(stdout, &replay->trial);
    if (!replay->trial.echoes)
        print_output_end(stdout, &replay->trial.output);
    free(planned);
    free(ending);
    return status;
}

static int tell_pass(const struct replay *replay)
{
    const struct plan *plan = &replay->plan;
    size_t missed = 0;
    for (size_t i = 0; i < plan->landmark_count; i++)
        missed += !replay->reached[i];
    if (missed == 0 && was_stressed(replay)) {
        printf("Fixed: %u run%s passed, with every site of the plan reached.\n", replay->passes,
               plural(replay->passes));
        return REPLAY_PASSES;
    }
    if (missed == 0) {
        const struct subject *subject = &plan->subject;
        char *reason = why_unstressed(&replay->trial.tree, &subject->settings, subject->command[0]);
        print_paragraph(stdout, "Not known to be fixed: nothing was stressed%s%s.",
                        reason != NULL ? ": " : "", reason != NULL ? reason : "");
        free(reason);
        return REPLAY_UNCLEAR;
    }
    printf("Not known to be fixed: it passed, but never reached %zu of the plan's %zu site%s:\n",
           missed, plan->landmark_count, plural(plan->landmark_count));
    for (size_t i = 0, shown = 0; i < plan->landmark_count && shown < SITES_SHOWN; i++)
        if (!replay->reached[i]) {
            print_landmark(stdout, &plan->landmarks[i]);
            shown++;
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

    struct trial other = {0};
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
        if (!is_failure(replay->trial.ending))
            replay->passes++;
        else if (!is_failure(other.ending))
            trial_keep(&other, &replay->trial);
    }
    if (is_failure(other.ending) && !is_failure(replay->trial.ending))
        trial_keep(&replay->trial, &other);
    trial_free(&other);
    return is_failure(replay->trial.ending) ? tell_failure(replay) : tell_pass(replay);
}

static int run_in_debugger(struct replay *replay)
{
    const struct plan *plan = &replay->plan;
    if (plan->landmark_count > 0) {
        run_once(replay, false);
        follow_landmarks(replay);
    }
    struct debugging run = debug(&plan->subject, &replay->trial.schedule,
                                 plan->input != NULL ? plan->input : "/dev/null");
    halt_finish();
    if (run.has_attached)
        return is_failure(run.ending) ? REPLAY_ERROR : REPLAY_PASSES;

    char *label = ending_label(run.ending);
    tell("gdb had nothing to stop at: the command ended (%s) with no collection and no crash",
         label);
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

    /* This machine may be slower than the hunt's, and another command may be any length. */
    if (timeout.given)
        plan.subject.time_limit = seconds_typed("--timeout", timeout.text);
    else if (plan.ending.how != ENDED_BY_HANG)
        plan.subject.time_limit =
            invocation->command != NULL ? NEVER : PATIENCE * plan.subject.time_limit;

    int input = plan.input != NULL ? open(plan.input, O_RDONLY | O_CLOEXEC) : -1;
    if (plan.input != NULL && input < 0)
        fail("cannot read the plan's \"input\", %s: %m", plan.input);
    subject_open(&plan.subject, plan.input != NULL || gdb.given ? input : STDIN_FILENO);
    return plan;
}

static int replay(struct invocation *invocation)
{
    static struct replay replay;
    replay.plan = open_plan(invocation);
    halt_prepare(NEVER);
    replay.reached = allocate(replay.plan.landmark_count + 1, sizeof *replay.reached);

    struct site_list named = {0};
    for (size_t i = 0; i < replay.plan.landmark_count; i++)
        APPEND(named.items, named.count, site_with_id(replay.plan.landmarks[i].id));
    replay.trial.schedule.kind = replay.plan.kind;
    replay.trial.schedule.everywhere = replay.plan.everywhere;
    sites_join(&replay.trial.schedule.sites, named);
    free(named.items);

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
        "from that folder of another checkout. The output of the first run passes through.\n"
        "A fix moves sites, so each is also looked for by its module, function and script line. "
        "A pass counts only if every site was reached.",
    .operand = "PLAN",
    .command = COMMAND_OPTIONAL,
    .flags = {flags},
    .examples =
        (const struct definition[]){
            {"gcstress replay gcstress-hunt/plan.json", "See whether the failure is still there."},
            {"gcstress replay --gdb gcstress-hunt/plan.json", "Stop at its first collection."},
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
