#include "cli/hunt/search/inquiry.h"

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
    if (has_tests(search))
        return EXPLAINED;
    search->verdict->explained_output = inquiry->finding.output;
    inquiry->finding.output = (struct output){0};
    if (why == ASIDE_TIMING && finding->schedule.spots.count == 0)
        doubt_hunt(search, "the command fails as soon as the library is loaded, with no collection "
                           "and no poison");
    doubt_hunt(search, "%s", reasons[why]);
    return EXPLAINED;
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
        return BY_CHANCE;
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
    return outweighs ? check_controls(inquiry) : BY_CHANCE;
}

void diagnose(struct inquiry *inquiry)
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

/* A failure that has not come again may yet be explained by one without stress. */
static void seek_plain_failure(struct inquiry *inquiry)
{
    uint64_t runs = inquiry->baseline->runs + runs_affordable(inquiry);
    run_baseline(inquiry, runs < 2 * RECURRENCE_RUNS ? (unsigned)runs : 2 * RECURRENCE_RUNS);
}

/* A cheap first look: whether the failure comes again, and only with its suspected cause. */
static enum outcome screen(struct inquiry *inquiry)
{
    if (plain_tally(inquiry).failed > 0)
        return weigh_against_chance(inquiry);
    bool came_again = recurs(inquiry);
    /* A proof that direct runs keep failing to give has to be diagnosed under the wrapper. */
    if (is_proved(inquiry) && !came_again && has_run_directly(inquiry) && may_run_again(inquiry) &&
        !inquiry->search->is_halted)
        return IN_DOUBT;
    if (is_proved(inquiry))
        return STANDS;

    enum outcome outcome = came_again ? check_controls(inquiry) : IN_DOUBT;
    if (outcome != STANDS && outcome != IN_DOUBT)
        return outcome;
    if (came_again && is_proved_early(inquiry))
        return STANDS;
    if (came_again)
        run_baseline(inquiry, SCREENING_PLAIN_RUNS);
    else
        seek_plain_failure(inquiry);
    return plain_tally(inquiry).failed > 0 ? weigh_against_chance(inquiry) : outcome;
}

void avoid(struct inquiry *inquiry)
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
        return BY_CHANCE;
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

enum outcome inquire(struct inquiry *inquiry, const struct observation *observation)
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
