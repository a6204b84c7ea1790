#include "cli/hunt/search/finding.h"

#include "cli/hunt/exec/halt.h"
#include "cli/hunt/exec/progress.h"
#include "cli/hunt/search/odds.h"

#include <stdlib.h>
#include <sys/random.h>

enum {
    STEADY_PLAIN_RUNS = 5, /* with two failures in two stressed runs, luck is then 1 in 21 */
    FLAKY_PLAIN_RUNS = 12,
    RECURRENCE_RUNS = 10,
    PROOF_RUNS = 10,
    SLOW_PROOF_RUNS = 5,
    PROOF_RUNS_LIMIT = 80,
};

/* The proof looks after every run, which gives luck several chances; hence so small a number. */
static const double proven_below = 0.0005;

struct finding finding_from(struct trial *failed)
{
    struct finding finding = {
        .schedule = failed->schedule,
        .ending = failed->ending,
        .tally = {1, 1},
        .first_sites = failed->collected.count,
    };
    finding.schedule.everywhere = false;
    finding.schedule.sites = sites_copy(failed->collected);
    trial_keep(&finding.witness, failed);
    return finding;
}

void finding_free(struct finding *finding)
{
    free(finding->schedule.sites.items);
    trial_free(&finding->witness);
    *finding = (struct finding){0};
}

void finding_keep(struct finding *kept, struct finding *finding)
{
    finding_free(kept);
    *kept = *finding;
    *finding = (struct finding){0};
}

void finding_widen(struct finding *finding, struct schedule everywhere)
{
    free(finding->schedule.sites.items);
    finding->schedule = everywhere;
}

const struct process *finding_fault(const struct finding *finding)
{
    return trial_fault(&finding->witness);
}

static void repeat(struct finding *finding, const struct subject *subject, size_t runs)
{
    struct trial *trials = allocate(runs, sizeof *trials);
    for (size_t i = 0; i < runs; i++)
        trials[i].schedule = finding->schedule;
    trials_run(subject, trials, runs, UNTIL_ALL_END);
    for (struct trial *trial = trials; trial < trials + runs; trial++) {
        finding->tally.runs += trial->ending.how != ENDED_UNKNOWN;
        if (same_ending(trial->ending, finding->ending)) {
            finding->tally.failed++;
            trial_keep(&finding->witness, trial);
        }
        trial_free(trial);
    }
    free(trials);
}

static void dismiss(struct trial *trial, struct trial *passed)
{
    if (trial->ending.how == ENDED_WELL)
        trial_keep(passed, trial);
    trial_free(trial);
}

/* A bug may end each run in another way, so any ending that comes twice will do. */
static bool ends_so_again(struct finding *finding, struct baseline *baseline, struct trial *passed)
{
    struct ending seen[RECURRENCE_RUNS + 1] = {finding->ending};
    for (unsigned runs = 1; runs <= RECURRENCE_RUNS && !halted(); runs++) {
        struct trial trial = trial_run(baseline->subject, finding->witness.schedule);
        seen[runs] = trial.ending;
        for (unsigned i = 0; i < runs && is_failure(trial.ending); i++) {
            if (!same_ending(seen[i], trial.ending))
                continue;
            struct finding again = finding_from(&trial);
            finding_keep(finding, &again);
            finding->tally = (struct tally){2, runs + 1};
            return true;
        }
        finding->tally.runs += trial.ending.how != ENDED_UNKNOWN;
        dismiss(&trial, passed);
    }
    return false;
}

static bool outweighs_chance(struct finding *finding, struct baseline *baseline,
                             struct trial *passed)
{
    baseline_extend(baseline, FLAKY_PLAIN_RUNS);
    struct weighing weighing = weighing_between(0, baseline_tally(baseline, finding->ending));
    enum judgement judgement = UNDECIDED;
    while (judgement == UNDECIDED && !halted() && !baseline_is_hopeless(baseline)) {
        struct trial trial = trial_run(baseline->subject, finding->witness.schedule);
        bool failed = same_ending(trial.ending, finding->ending);
        judgement = weigh(&weighing, failed);
        /* A run that failed by chance may have ended before it reached the cause. */
        if (failed)
            sites_join(&finding->schedule.sites, trial.collected);
        dismiss(&trial, passed);
    }
    finding->tally = weighing.tally;
    finding->first_sites = finding->schedule.sites.count;
    return judgement == GUILTY && !halted();
}

bool finding_recurs(struct finding *finding, struct baseline *baseline, struct trial *passed)
{
    if (baseline_tally(baseline, finding->ending).failed == 0) {
        bool again = ends_so_again(finding, baseline, passed);
        baseline_extend(baseline, again ? STEADY_PLAIN_RUNS : 2 * RECURRENCE_RUNS);
        if (!again || baseline->runs < STEADY_PLAIN_RUNS)
            return false;
    }
    return baseline_tally(baseline, finding->ending).failed == 0 ||
           outweighs_chance(finding, baseline, passed);
}

static bool is_lost(struct tally stressed, struct tally plain)
{
    double luck = chance_of_luck(stressed, plain);
    if (stressed.runs >= PROOF_RUNS_LIMIT)
        return true;
    if (plain.failed == 0)
        return stressed.failed == 0 && stressed.runs >= 2 * PROOF_RUNS;
    return (stressed.runs >= PROOF_RUNS && luck > 0.4) ||
           (stressed.runs >= 3 * PROOF_RUNS && luck > 0.05);
}

/* By lot, so that a command which fails on every third run cannot fall in step. */
static bool is_plain_turn(struct tally stressed, struct tally plain, unsigned wanted)
{
    unsigned char lot = 0;
    if (getrandom(&lot, sizeof lot, 0) < 0)
        lot = (unsigned char)plain.runs;
    if (stressed.runs < wanted || plain.runs >= 3 * stressed.runs)
        return false;
    return stressed.failed == stressed.runs || lot % 2 == 0;
}

bool finding_prove(struct finding *finding, struct baseline *baseline)
{
    const struct subject *subject = baseline->subject;
    unsigned jobs = (unsigned)subject->jobs, earlier_plain_runs = baseline->runs;
    unsigned wanted = finding->ending.how == ENDED_BY_HANG ? SLOW_PROOF_RUNS : PROOF_RUNS;
    struct tally before = finding->tally;
    finding->tally = (struct tally){0};

    while (!halted()) {
        struct tally stressed = finding->tally, plain = baseline_tally(baseline, finding->ending);
        progress_doing("confirming: failed %u of %u runs, and %u of %u without stress",
                       stressed.failed, stressed.runs, plain.failed, plain.runs);
        bool is_sure = stressed.runs >= wanted &&
                       (finding_fault(finding) || chance_of_luck(stressed, plain) < proven_below);
        /* A crash may have left files behind that now fail every run. */
        if (is_sure && baseline->runs > earlier_plain_runs)
            return !baseline_is_hopeless(baseline);
        if (!is_sure && (is_lost(stressed, plain) || baseline_is_hopeless(baseline)))
            return false;
        if (is_sure || is_plain_turn(stressed, plain, wanted))
            baseline_extend(baseline, baseline->runs + (is_sure ? 1 : jobs));
        else
            repeat(finding, subject, jobs);
    }
    if (finding->tally.runs < before.runs)
        finding->tally = before;
    return false;
}
