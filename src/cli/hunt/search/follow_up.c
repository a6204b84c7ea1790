/* Opens an inquiry into a failure, and enters its outcome in the verdict. */
#include "cli/hunt/search/inquiry.h"

static void keep_doubt(struct inquiry *inquiry, const char *reason)
{
    struct verdict *verdict = inquiry->search->verdict;
    if (verdict->doubt != NULL)
        return;
    inquiry->search->why_in_doubt = reason;
    verdict->doubt = allocate(1, sizeof *verdict->doubt);
    *verdict->doubt = inquiry->finding;
    inquiry->finding = (struct finding){0};
}

static void keep_finding(struct inquiry *inquiry)
{
    struct search *search = inquiry->search;
    struct verdict *verdict = search->verdict;
    struct finding *finding = &inquiry->finding;
    diagnose(inquiry);
    avoid(inquiry);

    if (finding_evidence(finding) == EVIDENCE_RESULT && !finding->failure.reached_native) {
        keep_doubt(inquiry,
                   "a result changes with collections, but in code that runs no extension; "
                   "the script itself may depend on when its garbage is collected");
        return;
    }
    try_major(inquiry);
    finding->inquiry_us = cost_of_inquiry(inquiry);
    charge_failure(search, &finding->failure, finding->inquiry_us, finding->run_us);
    APPEND(verdict->findings, verdict->finding_count, *finding);
    *finding = (struct finding){0};
    if (has_tests(search) && verdict->finding_count >= search->options->max_findings)
        search->is_stopped = verdict->reached_limit = true;
}

/* The collector that a failing run stressed. The first survey has not chosen one. */
static const char *collector_of(const struct schedule *schedule,
                                const struct observation *observation,
                                const struct failure *failure)
{
    const char *collector = schedule->collector;
    for (size_t i = 0; schedule->collector == NULL && i < observation->program_count; i++) {
        const struct program_run *run = &observation->programs[i];
        if (run->has_own_collector && (collector == NULL || run->program == failure->program))
            collector = run->collector;
    }
    if (collector == NULL && observation->program_count > 0)
        collector = observation->programs[0].collector;
    return collector != NULL ? collector : "";
}

static struct inquiry open_inquiry(struct search *search, const struct schedule *schedule,
                                   const struct observation *observation,
                                   const struct failure *failure)
{
    struct inquiry inquiry = {search,
                              .found_by = *schedule,
                              .collections = collections_of(observation),
                              .collection_ns = observation->collection_ns,
                              .spent_before_us = search->spent_us,
                              .direct_runs_before = search->direct_runs};
    struct finding *finding = &inquiry.finding;
    struct spot_list spots = collected_spots(observation);
    inquiry.found_by.mode = RUN_STRESSED;
    finding_take(finding, &inquiry.found_by, spots, observation, failure);
    free(spots.items);
    finding->schedule.everywhere = false;
    finding->tally = (struct tally){1, 1};

    finding->collector = inquiry.target.collector = collector_of(schedule, observation, failure);
    target_measure(&inquiry.target, observation->programs, observation->program_count);
    if (search->options->kinds != 0)
        inquiry.target.kinds &= search->options->kinds;
    return inquiry;
}

static void close_inquiry(struct inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->rerun_count; i++)
        free(inquiry->reruns[i].spots.items);
    finding_free(&inquiry->finding);
}

/* Leaving tests out can fail a suite that passes whole, as one that checks its coverage, and that
 * is no fault of the suite's. Nor is it a test's fault that a pass has skipped the tests which it
 * needs, and other passes run them all. */
static void set_aside_as_flaky(struct inquiry *inquiry)
{
    struct search *search = inquiry->search;
    struct known_test *test = inquiry->finding.failure.test;
    bool is_from_skipping =
        test != NULL ? inquiry->found_by.skips_idle_tests
                     : inquiry->found_by.skipped.count > 0 && search->verdict->passed_at_first;
    if (!is_from_skipping)
        set_aside(search, test, ASIDE_FAILS_ANYWAY);
}

static void enter_outcome(struct inquiry *inquiry, enum outcome outcome,
                          const struct failure *failure)
{
    struct search *search = inquiry->search;
    struct finding *finding = &inquiry->finding;

    finding->plain_tally = plain_tally(inquiry);
    /* A proof stands even if its test also dies without stress, but the user is told of that. */
    if (finding->failure.evidence == EVIDENCE_PROOF)
        finding->plain_tally.failed = baseline_count(inquiry->baseline, finding->failure.ending);
    if (outcome == BY_CHANCE && has_tests(search)) {
        set_aside_as_flaky(inquiry);
        outcome = EXPLAINED;
    }

    if (outcome == STANDS)
        keep_finding(inquiry);
    else if (outcome == IN_DOUBT && search->is_halted)
        keep_doubt(inquiry,
                   formatted("%s before a failure was confirmed", search->world->why_halted));
    else if (outcome == IN_DOUBT)
        keep_doubt(inquiry, "a failure under stress came too seldom to confirm");

    if ((outcome == IN_DOUBT || outcome == BY_CHANCE) && !search->is_halted) {
        search->progress.done(outcome == BY_CHANCE ? "it fails so without stress too"
                                                   : "it seldom fails so again");
    } else if (failure->test == NULL && (outcome == STANDS || outcome == EXPLAINED)) {
        APPEND(search->dismissed, search->dismissed_count, *failure);
        search->is_stopped |= !has_tests(search);
    } else if (failure->test == NULL && outcome == ACCEPTED &&
               failure->evidence == EVIDENCE_PROOF) {
        APPEND(search->dismissed, search->dismissed_count, *failure);
    }
}

/* Whether direct runs may be the reason why an inquiry has come to nothing. The failure may need
 * collections in the wrapper's other processes, or the test may trip over what an earlier run has
 * left and the wrapper would have cleared. A test that passes again by itself is just flaky. */
static bool may_need_wrapper(struct inquiry *inquiry, enum outcome outcome)
{
    if (!has_run_directly(inquiry) || inquiry->search->is_halted)
        return false;
    for (int i = 0; outcome == BY_CHANCE && i < RECOVERY_RUNS; i++)
        if (passes_alone(inquiry))
            return false;
    return outcome == BY_CHANCE || outcome == IN_DOUBT;
}

/* False, with nothing entered, if it must be done again under the wrapper. */
static bool try_follow_up(struct search *search, const struct schedule *schedule,
                          const struct observation *observation, const struct failure *failure)
{
    struct inquiry inquiry = open_inquiry(search, schedule, observation, failure);
    /* A test has passed the survey, which made no collection, unless this is the survey. */
    struct baseline of_test = {.runs = failure->test != NULL && schedule->mode != RUN_SURVEY};

    inquiry.baseline = has_tests(search) ? &of_test : &search->baseline;
    search->observer.skips_wrapper = failure->test != NULL;
    enum outcome outcome = inquire(&inquiry, observation);
    bool is_settled = !may_need_wrapper(&inquiry, outcome);
    if (is_settled)
        enter_outcome(&inquiry, outcome, failure);
    search->observer.skips_wrapper = false;

    free(of_test.failures);
    close_inquiry(&inquiry);
    return is_settled;
}

void follow_up(struct search *search, const struct schedule *schedule,
               const struct observation *observation, const struct failure *failure)
{
    /* Outside any test a failure is the command's, which a direct run cannot speak for. */
    if ((failure->test != NULL || !observation->is_direct) &&
        try_follow_up(search, schedule, observation, failure))
        return;
    search->needs_wrapper = true;
    if (!observation->is_direct)
        try_follow_up(search, schedule, observation, failure);
}
