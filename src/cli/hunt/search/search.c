#include "cli/hunt/search/search.h"

#include "cli/hunt/exec/halt.h"
#include "cli/hunt/exec/progress.h"
#include "cli/hunt/search/hidden.h"
#include "cli/hunt/search/passes.h"
#include "cli/hunt/search/refine.h"
#include "cli/hunt/search/runtimes.h"
#include "cli/read/labels.h"
#include "cli/read/unstressed.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A time limit is so many seconds, plus a multiple of a run that passed. The survey's multiple is
 * of the plain run, and is large since the cost of visiting every site is not yet known. */
enum { SURVEY_SECONDS = 20, SURVEY_MULTIPLE = 200, PASS_SECONDS = 2, PASS_MULTIPLE = 5 };

/* Before a hang is believed, the run gets this many times as long. */
enum { PATIENCE = 4 };

/* A schedule that keeps failing by chance is run this often in the hope of one whole run. */
enum { ATTEMPTS = 6 };

/* Two runs of the same tests share at least this much of their sites. */
enum { ALIKE_PERCENT = 90 };

static bool is_over(const struct search *search)
{
    return search->outcome != OUTCOME_CLEAN || halted() || baseline_is_hopeless(&search->baseline);
}

static void allow(struct search *search, double seconds)
{
    if (!search->has_own_time_limit)
        search->subject->time_limit = seconds;
}

/* A busy machine must not turn a slow run into a hang. */
static void wait_out(struct search *search, struct trial *trial)
{
    double limit = search->subject->time_limit;
    if (trial->ending.how != ENDED_BY_HANG || search->has_own_time_limit)
        return;
    progress_doing("checking a hang with a longer time limit");
    allow(search, PATIENCE * limit);
    trial_free(trial);
    trials_run(search->subject, trial, 1, UNTIL_ALL_END);
    if (trial->ending.how == ENDED_BY_HANG)
        allow(search, limit);
}

static void record(struct search *search, const struct trial *trial)
{
    char *label = pass_label(&trial->schedule), *ending = ending_label(trial->ending);
    size_t sites = trial->collected.count;
    progress_done("%s: %s after %" PRIu64 " collection%s at %zu site%s", label, ending,
                  trial->collections, plural(trial->collections), sites, plural(sites));
    free(ending);
    if (is_failure(trial->ending)) {
        free(label);
        return;
    }
    APPEND(search->passes, search->pass_count, (struct pass){label, trial->seconds});
    coverage_add(&search->coverage, search->subject, trial);
    struct hidden_failures hidden = hidden_failures_in(&trial->tree);
    if (hidden.count > search->hidden_in_survey && search->hidden == NULL)
        search->hidden = copy_of(process_name(hidden.last));
    if (search->coverage.collections == 0 && search->unstressed == NULL)
        search->unstressed =
            why_unstressed(&trial->tree, &search->subject->settings, search->subject->command[0]);
}

/* What becomes of a failure that could not be confirmed. The first one in doubt is kept. */
static void set_aside(struct search *search, struct finding *finding)
{
    bool is_chance = baseline_tally(&search->baseline, finding->ending).failed > 0;
    if (!halted())
        progress_done(is_chance ? "it fails so without stress too" : "it seldom fails so again");
    if (!is_chance && !is_failure(search->finding.ending))
        finding_keep(&search->finding, finding);
    finding_free(finding);
}

/* Takes a trial that has run. True, with a finding, if it failed and that recurs. Otherwise the
 * trial becomes one that passed, if any did. */
static bool screen(struct search *search, struct trial *trial, struct finding *finding)
{
    for (int attempt = 1; is_failure(trial->ending); attempt++) {
        record(search, trial);
        progress_doing("checking that the failure comes again, and only under stress");
        *finding = finding_from(trial);
        if (finding_fault(finding) != NULL || finding_recurs(finding, &search->baseline, trial))
            return true;
        set_aside(search, finding);
        if (trial->ending.how != ENDED_WELL && attempt < ATTEMPTS && !is_over(search))
            trials_run(search->subject, trial, 1, UNTIL_ALL_END);
    }
    return false;
}

/* Stopped halfway, a failure that came again and never came without stress still counts. */
static void pursue(struct search *search, struct finding *finding)
{
    bool is_proven = refine(finding, &search->baseline, search->kinds);
    if (is_proven || (halted() && baseline_failures(&search->baseline).failed == 0)) {
        finding_keep(&search->finding, finding);
        search->outcome = OUTCOME_FOUND;
    } else {
        set_aside(search, finding);
    }
}

/* Follows up a trial that has run. True if in the end its schedule has passed. */
static bool follow_up(struct search *search, struct trial *trial)
{
    struct finding finding;
    for (int attempt = 1; screen(search, trial, &finding); attempt++) {
        pursue(search, &finding);
        /* Now that the chance is known, the next look may see a bug behind it. */
        if (trial->ending.how != ENDED_WELL && attempt < ATTEMPTS && !is_over(search))
            trials_run(search->subject, trial, 1, UNTIL_ALL_END);
    }
    return trial->ending.how == ENDED_WELL && search->outcome == OUTCOME_CLEAN;
}

/* Runs some passes from the first that has not run, up to the next that fails. */
static void run_passes(struct search *search, const struct passes *passes, size_t *done)
{
    size_t jobs = search->subject->jobs, count = passes->count - *done;
    if (count > 2 * jobs - 1)
        count = 2 * jobs - 1;
    struct trial *trials = allocate(count, sizeof *trials);
    for (size_t i = 0; i < count; i++)
        trials[i].schedule = passes->list[*done + i];

    char *label = pass_label(&trials[0].schedule);
    progress_doing("pass %zu: %s", *done + 1, label);
    free(label);
    trials_run(search->subject, trials, count, UNTIL_ONE_FAILS);

    for (struct trial *trial = trials; trial < trials + count && search->outcome == OUTCOME_CLEAN &&
                                       trial->ending.how != ENDED_UNKNOWN;
         trial++) {
        wait_out(search, trial);
        if (follow_up(search, trial)) {
            record(search, trial);
            search->required_passed += *done < passes->required;
        }
        ++*done;
    }
    for (size_t i = 0; i < count; i++)
        trial_free(&trials[i]);
    free(trials);
}

static bool has_runtime(const struct tree *tree)
{
    for (size_t i = 0; i < tree->count; i++)
        if (has_own_collector(&tree->members[i].process))
            return true;
    return false;
}

static unsigned kinds_to_try(const struct settings *settings, const struct tree *tree)
{
    if (settings->kind != NULL)
        return KIND_BIT(settings_parsed(settings).kind.number);
    unsigned kinds = 0;
    for (size_t i = 0; i < tree->count; i++)
        kinds |= tree->members[i].process.header.kinds & (KIND_BIT(KINDS) - 1);
    return kinds != 0 ? kinds : KIND_BIT(KIND_MAJOR);
}

static void run_survey(struct search *search, struct trial *survey)
{
    progress_doing("looking for runtimes and sites");
    trial_free(survey);
    if (!is_over(search))
        trials_run(search->subject, survey, 1, UNTIL_ALL_END);
}

/* Visits every site and collects at none. True if that passed. If poison alone makes the command
 * fail, that is a finding with no site, and the passes go without poison to look for a better. */
static bool take_survey(struct search *search, struct trial *survey, struct finding *poisoned)
{
    run_survey(search, survey);
    if (screen(search, survey, poisoned)) {
        if (strcmp(collector_name(&search->subject->settings), "heap") == 0)
            return false; /* its checks need no collection, and its poison is always on */
        survey->schedule.unpoisoned = true;
        run_survey(search, survey);
    }
    if (!follow_up(search, survey) && search->outcome == OUTCOME_FOUND) {
        search->outcome = OUTCOME_INCONCLUSIVE;
        search->reason = "the command fails as soon as the library is loaded, with no collection "
                         "and no poison";
    }
    return survey->ending.how == ENDED_WELL && !is_over(search);
}

/* A runner that refuses the option runs no test, and a script around it may hide that. */
static void pin_silent_shufflers(struct search *search, struct trial *survey)
{
    for (size_t cursor = 0; pin_next_guess(search->subject, &survey->tree, &cursor);) {
        struct trial pinned = {.schedule = survey->schedule};
        run_survey(search, &pinned);
        if (pinned.ending.how == ENDED_WELL &&
            pinned.visited.count * 100 >= survey->visited.count * ALIKE_PERCENT)
            trial_keep(survey, &pinned);
        else
            search->subject->variable_count--;
        trial_free(&pinned);
    }
}

/* True unless the checked heap was needed, and its own survey did not pass. */
static bool choose_collector(struct search *search, struct trial *survey)
{
    struct settings *settings = &search->subject->settings;
    if (has_runtime(&survey->tree) || settings->callback != NULL ||
        strcmp(collector_name(settings), "auto") != 0)
        return true;
    settings->collector = "heap";
    if (settings->marking == NULL)
        settings->marking = "off"; /* it finds leaks, and a leak is no failure here */
    run_survey(search, survey);
    return follow_up(search, survey);
}

static void settle(struct search *search, bool is_complete)
{
    if (search->outcome != OUTCOME_CLEAN)
        return;
    struct tally plain = baseline_failures(&search->baseline);
    bool fails_anyway =
        baseline_is_hopeless(&search->baseline) || (plain.runs > 1 && plain.failed == plain.runs);
    if (fails_anyway || baseline_tally(&search->baseline, search->finding.ending).failed > 0)
        finding_free(&search->finding);

    const char *halt = halted_by_signal() ? "the hunt was interrupted" : "the budget ended";
    search->outcome = OUTCOME_INCONCLUSIVE;
    if (fails_anyway)
        search->outcome = OUTCOME_FAILS_ANYWAY;
    else if (search_has_plan(search))
        search->reason = halted() ? formatted("%s before a failure was confirmed", halt)
                                  : "a failure under stress came too seldom to confirm";
    else if (search->hidden != NULL)
        search->reason = formatted("%s failed under stress, but the command passed; see that no "
                                   "pipe or script hides its status",
                                   search->hidden);
    else if (!is_complete)
        search->reason = halted() ? formatted("%s before every kind had passed", halt)
                                  : "the command fails too often to get every kind through it";
    else
        search->outcome = search->coverage.collections > 0 ? OUTCOME_CLEAN : OUTCOME_UNSTRESSED;
}

/* Returns whether every kind has passed. */
static bool search_passes(struct search *search, struct trial *survey)
{
    struct subject *subject = search->subject;
    pin_silent_shufflers(search, survey);
    double usual =
        survey->seconds > search->baseline.slowest ? survey->seconds : search->baseline.slowest;
    allow(search, PASS_SECONDS + PASS_MULTIPLE * usual);
    search->hidden_in_survey = hidden_failures_in(&survey->tree).count;
    search->kinds = kinds_to_try(&subject->settings, &survey->tree);

    struct passes passes = passes_for(subject, survey, search->kinds, search->baseline.slowest);
    /* With no runtime, faults show at any check, and more schedules would only repeat the first. */
    if (!has_runtime(&survey->tree))
        passes.count = passes.required;
    size_t done = 0;
    while (!is_over(search) && (done < passes.required || search->coverage.collections > 0)) {
        while (search->fills_budget && passes.count < done + subject->jobs)
            passes_add_random(&passes);
        if (done == passes.count)
            break;
        run_passes(search, &passes, &done);
    }
    free(passes.list);
    return search->required_passed == passes.required;
}

void search_run(struct search *search)
{
    pin_seeds(search->subject);
    baseline_open(&search->baseline, search->subject);
    pin_shown_seeds(search->subject, &search->baseline.witness.output);
    allow(search, SURVEY_SECONDS + SURVEY_MULTIPLE * search->baseline.slowest);

    struct trial survey = {0};
    struct finding poisoned = {0};
    bool is_complete = take_survey(search, &survey, &poisoned) &&
                       choose_collector(search, &survey) && search_passes(search, &survey);
    if (search->outcome == OUTCOME_CLEAN && is_failure(poisoned.ending))
        pursue(search, &poisoned);
    settle(search, is_complete);
    finding_free(&poisoned);
    trial_free(&survey);
}
