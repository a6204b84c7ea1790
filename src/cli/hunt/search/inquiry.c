#include "cli/hunt/search/inquiry.h"

/* What has become of a failure so far. */
enum outcome {
    STANDS,
    BY_CHANCE,
    IN_DOUBT,
    EXPLAINED, /* it is no bug */
    ACCEPTED,  /* it is a bug, but one that is suppressed or found already */
};

static enum outcome explain(struct inquiry *inquiry, enum aside_reason why)
{
    static const char *const reasons[] = {
        [ASIDE_TIMING] = "the command fails as well when the time of its collections is spent "
                         "without collecting, so it has a deadline that stress breaks",
        [ASIDE_MEASURES_MEMORY] = "the command fails under stress, but it measures its "
                                  "memory, which stress changes",
        [ASIDE_COUNTS_COLLECTIONS] = "the command fails under stress, but it reads the collector's "
                                     "counters, which stress changes",
    };
    struct search *search = inquiry->search;
    const struct finding *finding = &inquiry->finding;
    set_aside(search, finding->failure.test, why);
    if (has_tests(search) || why == ASIDE_FAILS_ANYWAY)
        return EXPLAINED;
    search->verdict->explained_output = inquiry->finding.output;
    inquiry->finding.output = (struct output){0};
    if (why == ASIDE_TIMING && finding->schedule.spots.count == 0)
        doubt_hunt(search, "the command fails as soon as the library is loaded, with no collection "
                           "and no poison");
    doubt_hunt(search, "%s", reasons[why]);
    return EXPLAINED;
}

/* For a failure that has also come without stress. Leaving tests out can fail a suite that passes
 * whole, as one that checks its coverage, and that is no fault of the suite's. Nor is it a test's
 * fault that a pass has skipped the tests which it needs, and other passes run them all. */
static enum outcome explain_by_chance(struct inquiry *inquiry)
{
    const struct search *search = inquiry->search;
    if (!has_tests(search))
        return BY_CHANCE;
    bool is_from_skipping =
        inquiry->finding.failure.test != NULL
            ? inquiry->found_by.skips_idle_tests
            : inquiry->found_by.skipped.count > 0 && search->verdict->passed_at_first;
    return is_from_skipping ? EXPLAINED : explain(inquiry, ASIDE_FAILS_ANYWAY);
}

static bool needs_controls(const struct failure *failure)
{
    return failure->evidence == EVIDENCE_RESULT || failure->may_be_deliberate;
}

static enum outcome check_traits(struct inquiry *inquiry)
{
    const struct failure *failure = &inquiry->finding.failure;
    if (needs_controls(failure) && (failure->traits & JOURNAL_COUNTS_COLLECTIONS))
        return explain(inquiry, ASIDE_COUNTS_COLLECTIONS);
    if (needs_controls(failure) && (failure->traits & JOURNAL_MEASURES_MEMORY))
        return explain(inquiry, ASIDE_MEASURES_MEMORY);
    return STANDS;
}

static enum outcome explain_by_control(struct inquiry *inquiry)
{
    const struct finding *finding = &inquiry->finding;
    /* The control fails too if the command is merely flaky. */
    run_baseline(inquiry,
                 has_tests(inquiry->search) ? inquiry->baseline->runs + 1 : FLAKY_PLAIN_RUNS);
    if (plain_tally(inquiry).failed > 0)
        return explain_by_chance(inquiry);
    if (!only_checks(finding->collector) || finding->schedule.spots.count > 0)
        return explain(inquiry, ASIDE_TIMING);
    /* Without poison, what sets the checked heap apart is the memory that it adds and holds back.
     */
    if (!has_tests(inquiry->search))
        doubt_hunt(inquiry->search, "the command fails under the checked heap even without its "
                                    "poison, as one does that measures its memory");
    return explain(inquiry, ASIDE_MEASURES_MEMORY);
}

static enum outcome check_controls(struct inquiry *inquiry)
{
    enum outcome outcome = check_traits(inquiry);
    if (outcome != STANDS || !needs_controls(&inquiry->finding.failure) ||
        !fails_in_control(inquiry))
        return outcome;
    return explain_by_control(inquiry);
}

/* A flaky test is set aside, but a flaky command is all that there is to hunt. */
static enum outcome weigh_against_chance(struct inquiry *inquiry)
{
    bool outweighs = !has_tests(inquiry->search) && outweighs_chance(inquiry);
    return outweighs ? check_controls(inquiry) : explain_by_chance(inquiry);
}

static void diagnose(struct inquiry *inquiry)
{
    struct search *search = inquiry->search;
    search->progress.doing("diagnosing");
    if (inquiry->early_proof != NULL)
        inquiry->finding.diagnosis = inquiry->early_proof;
    else if (!inquiry->finding.is_diagnosed && search->options->diagnose != NULL)
        search->options->diagnose(&inquiry->finding, &search->observer);
    inquiry->finding.is_diagnosed = true;
}

/* Where runs are dear the diagnosis comes first, since a proof saves the confirmation. */
static bool is_proved_early(struct inquiry *inquiry)
{
    struct finding *finding = &inquiry->finding;
    if (!is_dear_to_confirm(inquiry))
        return false;

    diagnose(inquiry);
    if (finding_evidence(finding) == EVIDENCE_PROOF)
        inquiry->early_proof = finding->diagnosis;
    else
        finding->is_diagnosed = false;
    return inquiry->early_proof != NULL;
}

/* A cheap first look: whether the failure comes again, and only with its suspected cause. */
static enum outcome screen(struct inquiry *inquiry)
{
    if (plain_tally(inquiry).failed > 0)
        return weigh_against_chance(inquiry);
    bool came_again = recurs(inquiry);
    if (is_proved(inquiry))
        return STANDS;

    enum outcome outcome = came_again ? check_controls(inquiry) : IN_DOUBT;
    if (outcome != STANDS && outcome != IN_DOUBT)
        return outcome;
    if (came_again && is_proved_early(inquiry))
        return STANDS;
    run_baseline(inquiry, came_again ? SCREENING_PLAIN_RUNS : 2 * RECURRENCE_RUNS);
    return plain_tally(inquiry).failed > 0 ? weigh_against_chance(inquiry) : outcome;
}

/* Keeps later runs from showing the same bug again. */
static void avoid(struct inquiry *inquiry)
{
    leave_out(inquiry->search, inquiry->finding.failure.test);
    spots_join(&inquiry->search->left_out, inquiry->finding.other_tests);
    if (inquiry->finding.failure.test == NULL)
        spots_join(&inquiry->search->avoided, inquiry->finding.schedule.spots);
}

/* A failure that is accepted or known already needs no confirmation. */
static enum outcome recognise(struct inquiry *inquiry)
{
    diagnose(inquiry);
    if (inquiry->finding.is_suppressed)
        set_aside(inquiry->search, inquiry->finding.failure.test, ASIDE_SUPPRESSED);
    else if (!join_earlier_finding(inquiry))
        return STANDS;
    avoid(inquiry);
    return ACCEPTED;
}

static enum outcome judge_unconfirmed(struct inquiry *inquiry, bool was_likely)
{
    const struct tally *tally = &inquiry->finding.tally;
    if (plain_tally(inquiry).failed > 0)
        return explain_by_chance(inquiry);
    bool stands = inquiry->search->is_halted && was_likely &&
                  inquiry->baseline->failure_count == 0 && 2 * tally->failed >= tally->runs;
    return stands ? STANDS : IN_DOUBT;
}

static enum outcome reduce_and_confirm(struct inquiry *inquiry)
{
    struct finding *finding = &inquiry->finding;
    /* Under a budget the hunt may stop at any moment, so the evidence is gathered first. */
    bool was_likely = is_likely(inquiry, inquiry->search->options->fills_budget);
    struct tally screened = finding->tally;
    struct schedule unreduced = finding->schedule;
    unreduced.spots = spots_copy(unreduced.spots);
    unreduced.skipped = inquiry->found_by.skipped;

    minimise(inquiry);
    enum outcome outcome = recognise(inquiry);
    bool is_confirmed = outcome == STANDS && make_steady(inquiry, unreduced, confirm(inquiry));
    free(unreduced.spots.items);
    if (inquiry->search->is_halted && finding->tally.runs < screened.runs)
        finding->tally = screened;

    if (outcome != STANDS || finding_evidence(finding) == EVIDENCE_PROOF)
        return outcome;
    if (!is_confirmed)
        return judge_unconfirmed(inquiry, was_likely);
    /* The first control was too short for a failure that has turned out to be erratic. */
    bool is_erratic =
        finding->tally.failed < finding->tally.runs || plain_tally(inquiry).failed > 0;
    if (!is_erratic || !needs_controls(&finding->failure) || outdoes_control(inquiry))
        return STANDS;
    return inquiry->search->is_halted ? IN_DOUBT : explain_by_control(inquiry);
}

static enum outcome inquire(struct inquiry *inquiry, const struct observation *observation)
{
    const struct finding *finding = &inquiry->finding;
    if (finding->failure.evidence == EVIDENCE_PROOF && join_earlier_finding(inquiry))
        return ACCEPTED;
    if (leave_out_likely_duplicate(inquiry))
        return ACCEPTED;
    /* A test that got as far as a pass has passed the survey, so no run is needed to tell this. */
    if (finding->failure.test != NULL && finding->schedule.spots.count > 0 &&
        check_traits(inquiry) != STANDS)
        return EXPLAINED;

    plan_reruns(inquiry, observation);
    enum outcome outcome = screen(inquiry);
    return outcome == STANDS ? reduce_and_confirm(inquiry) : outcome;
}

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
    struct inquiry inquiry = {
        search, .found_by = *schedule, .collections = collections_of(observation),
        .collection_ns = observation->collection_ns, .spent_before_us = search->spent_us};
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

void follow_up(struct search *search, const struct schedule *schedule,
               const struct observation *observation, const struct failure *failure)
{
    struct inquiry inquiry = open_inquiry(search, schedule, observation, failure);
    /* A test has passed the survey, which made no collection, unless this is the survey. */
    struct baseline of_test = {.runs = failure->test != NULL && schedule->mode != RUN_SURVEY};
    inquiry.baseline = has_tests(search) ? &of_test : &search->baseline;

    enum outcome outcome = inquire(&inquiry, observation);
    inquiry.finding.plain_tally = plain_tally(&inquiry);
    /* A proof stands even if its test also dies without stress, but the user is told of that. */
    if (inquiry.finding.failure.evidence == EVIDENCE_PROOF)
        inquiry.finding.plain_tally.failed =
            baseline_count(inquiry.baseline, inquiry.finding.failure.ending);
    if (outcome == STANDS)
        keep_finding(&inquiry);
    else if (outcome == IN_DOUBT && search->is_halted)
        keep_doubt(&inquiry,
                   formatted("%s before a failure was confirmed", search->world->why_halted));
    else if (outcome == IN_DOUBT)
        keep_doubt(&inquiry, "a failure under stress came too seldom to confirm");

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
    for (size_t i = 0; i < inquiry.rerun_count; i++)
        free(inquiry.reruns[i].spots.items);
    free(of_test.failures);
    finding_free(&inquiry.finding);
}
