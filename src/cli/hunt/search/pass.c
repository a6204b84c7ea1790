#include "cli/hunt/search/inquiry.h"

#include <inttypes.h>

static void skip_idle_tests(const struct search *search, struct schedule *schedule)
{
    struct spot_list kept = spots_copy(schedule->skipped);
    for (size_t i = 0; i < schedule->spots.count; i++)
        if (schedule->spots.items[i]->test != NULL)
            APPEND(kept.items, kept.count, &schedule->spots.items[i]->test->itself);

    spots_mark(kept);
    for (size_t i = 0; i < search->tests.count; i++)
        spots_add_unmarked(&schedule->skipped, search->tests.items[i]);
    free(kept.items);
}

struct schedule without_left_out(const struct search *search, const struct schedule *schedule)
{
    struct schedule rest = *schedule;
    rest.skipped = spots_copy(search->left_out);
    rest.spots = (struct spot_list){0};
    rest.everywhere &= search->avoided.count == 0;
    spots_mark(search->avoided);
    for (size_t i = 0; i < schedule->spots.count && !rest.everywhere; i++)
        if (!spot_is_marked(schedule->spots.items[i]))
            APPEND(rest.spots.items, rest.spots.count, schedule->spots.items[i]);
    if (rest.skips_idle_tests)
        skip_idle_tests(search, &rest);
    return rest;
}

void free_lists(struct schedule *schedule)
{
    free(schedule->spots.items);
    free(schedule->skipped.items);
}

static bool is_dismissed(const struct search *search, const struct failure *failure)
{
    if (failure->test != NULL)
        return is_left_out(search, failure->test);
    for (const struct failure *known = search->dismissed;
         known < search->dismissed + search->dismissed_count; known++)
        if (same_failure(known, failure) &&
            (failure->evidence != EVIDENCE_PROOF || first_suspect(failure->diagnosis) == NULL ||
             same_suspect(known->diagnosis, failure->diagnosis)))
            return true;
    return false;
}

static void improve_focus(struct verdict *verdict, const struct code *code)
{
    if (code->rank < verdict->focus)
        verdict->focus = code->rank;
}

/* A survey is where the tests and the code under test first show. */
static void take_stock(struct search *search, const struct observation *observation)
{
    spots_join(&search->tests, observation->tests);
    search->verdict->has_tests = has_tests(search);
    for (size_t i = 0; i < observation->tests.count; i++)
        if (observation->tests.items[i]->test->is_suppressed)
            set_aside(search, observation->tests.items[i]->test, ASIDE_SUPPRESSED);
    for (const struct program_run *run = observation->programs;
         run < observation->programs + observation->program_count; run++) {
        improve_focus(search->verdict, run->program);
        for (size_t i = 0; i < run->library_count; i++)
            improve_focus(search->verdict, run->libraries[i]);
    }
}

static char *outcome_label(const struct observation *observation)
{
    size_t tests = observation->failure_count - (failure_in(observation, NULL) != NULL);
    if (tests > 0)
        return formatted("%zu test%s failed", tests, plural(tests));
    return ending_label(observation->failure_count > 0 ? observation->failures[0].ending
                                                       : observation->ending);
}

static void tell_run(const struct search *search, const struct schedule *schedule,
                     const struct observation *observation)
{
    if (schedule->mode == RUN_SURVEY && observation->failure_count == 0)
        return;
    struct spot_list spots = collected_spots(observation);
    uint64_t collections = collections_of(observation);
    size_t sites = distinct_sites(spots);
    char *label = schedule_label(schedule), *outcome = outcome_label(observation);
    search->progress.done("%s: %s after %" PRIu64 " collection%s at %zu site%s", label, outcome,
                          collections, plural(collections), sites, plural(sites));
    free(spots.items);
    free(outcome);
    free(label);
}

/* Whether a run has to be made again, with the wrapper that it went without. */
static bool is_void(const struct search *search, const struct observation *observation)
{
    return observation->is_direct && search->needs_wrapper;
}

/* The strongest evidence goes first, since it best tells one bug from another. Returns how many
 * failures were new. */
static size_t follow_up_all(struct search *search, const struct schedule *schedule,
                            const struct observation *observation)
{
    size_t count = 0;
    search->duplicated = NO_FINDING;
    for (int evidence = EVIDENCE_PROOF; evidence >= EVIDENCE_RESULT; evidence--)
        for (size_t i = 0; i < observation->failure_count && !search->is_stopped; i++) {
            const struct failure *failure = &observation->failures[i];
            if ((int)failure->evidence == evidence && !is_dismissed(search, failure) &&
                !is_void(search, observation)) {
                follow_up(search, schedule, observation, failure);
                count++;
            }
        }
    return count;
}

/* Adds the tests that need not run again in this pass. */
static void add_done(struct search *search, const struct observation *observation,
                     struct spot_list *done)
{
    for (size_t i = 0; i < observation->ending_stress.count; i++)
        set_aside(search, observation->ending_stress.items[i]->test, ASIDE_ENDS_STRESS);

    struct spot_list stressed = {0};
    spots_mark(observation->behind_the_end);
    for (size_t i = 0; i < observation->tests.count; i++)
        spots_add_unmarked(&stressed, observation->tests.items[i]);
    spots_join(done, stressed);
    spots_join(done, search->left_out);
    free(stressed.items);
}

static bool has_tests_left(const struct search *search, struct spot_list done)
{
    spots_mark(done);
    for (size_t i = 0; i < search->tests.count; i++)
        if (!spot_is_marked(search->tests.items[i]))
            return true;
    return false;
}

/* A proof that let its test pass has ended no process, and made no runner give up. */
static bool may_hide_tests(const struct observation *observation)
{
    for (size_t i = 0; i < observation->failure_count; i++)
        if (observation->failures[i].ending.how != ENDED_BY_FAULT)
            return true;
    return observation->behind_the_end.count > 0 ||
           (observation->failure_count > 0 && is_failure(observation->ending));
}

static bool is_usual(const struct search *search, const struct observation *observation)
{
    const struct failure *failure = failure_in(observation, NULL);
    return !has_tests(search) && failure != NULL && failure->evidence != EVIDENCE_PROOF &&
           baseline_count(&search->baseline, failure->ending) > 0;
}

/* Replaces the latest run of a pass by one for the tests that are not done. A direct run leaves out
 * whatever follows the tests, which neither a survey nor a hunt that may yet be clean can do. */
static void run_rest(struct search *search, const struct schedule *schedule, struct spot_list done,
                     struct schedule *latest, struct observation *observation)
{
    free_lists(latest);
    *latest = without_left_out(search, schedule);
    spots_join(&latest->skipped, done);
    observation_free(observation);

    search->observer.skips_wrapper =
        schedule->mode != RUN_SURVEY && search->verdict->finding_count > 0;
    *observation = observe(&search->observer, latest);
    search->observer.skips_wrapper = false;
}

bool finish_pass(struct search *search, const struct schedule *schedule,
                 struct observation *observation, learn_fn *learn, void *data)
{
    bool is_survey = schedule->mode == RUN_SURVEY, is_finished = false, is_forgiven = false;
    struct schedule latest = without_left_out(search, schedule);
    struct spot_list done = spots_copy(latest.skipped);

    for (unsigned attempts = 1; !was_halted(observation) && !search->is_stopped;) {
        if (is_survey)
            take_stock(search, observation);
        if (observation->why_incomplete != NULL) {
            search->has_lost_journals = true;
            doubt_hunt(search, "%s", observation->why_incomplete);
        }
        tell_run(search, schedule, observation);

        /* A command that is known to fail so by itself first gets another chance. */
        is_forgiven = !is_forgiven && is_usual(search, observation);
        size_t done_before = done.count;
        size_t new_failures = is_forgiven ? 0 : follow_up_all(search, &latest, observation);
        if (is_void(search, observation)) {
            run_rest(search, schedule, done, &latest, observation);
            continue;
        }
        /* With no tests, a proof that is accepted has still let the command run to its end. */
        bool has_passed = observation->ending.how == ENDED_WELL && !search->is_stopped;
        add_done(search, observation, &done);
        if (has_tests(search) || has_passed)
            learn(search, observation, data);

        bool has_advanced = done.count > done_before;
        bool was_cut = has_tests(search) ? may_hide_tests(observation) : !has_passed;
        /* A survey cannot know what lies behind a failure until a run shows no more tests. */
        bool may_have_more = !has_tests(search) || has_tests_left(search, done) ||
                             (is_survey && new_failures > 0 && has_advanced);
        is_finished = !was_cut || !may_have_more;
        if (is_finished || is_over(search) || (!has_advanced && attempts++ == PASS_ATTEMPTS))
            break;
        run_rest(search, schedule, done, &latest, observation);
    }
    free_lists(&latest);
    free(done.items);
    observation_free(observation);
    return is_finished;
}
