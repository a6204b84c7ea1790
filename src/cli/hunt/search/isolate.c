#include "cli/hunt/search/inquiry.h"

/* How much of a run goes with a failing test. Each takes in those before it. */
enum company { ALONE, WITH_OUTSIDE, WITH_EARLIER_TESTS };

static struct spot_list spots_with(const struct observation *observation,
                                   const struct known_test *test, enum company company)
{
    struct spot_list collected = collected_spots(observation), earlier = {0}, spots = {0};
    const struct spot_list *tests = &observation->tests;
    while (company == WITH_EARLIER_TESTS && earlier.count < tests->count &&
           tests->items[earlier.count]->test != test)
        earlier = (struct spot_list){tests->items, earlier.count + 1};

    spots_mark(earlier);
    for (size_t i = 0; i < collected.count; i++) {
        const struct known_test *its = collected.items[i]->test;
        if (its == test || (its == NULL ? company != ALONE : spot_is_marked(&its->itself)))
            APPEND(spots.items, spots.count, collected.items[i]);
    }
    spots_join(&spots, earlier);
    free(collected.items);
    return spots;
}

bool passes_alone(struct inquiry *inquiry)
{
    struct known_test *test = inquiry->finding.failure.test;
    struct observation run =
        observe(&inquiry->search->observer, &(struct schedule){RUN_IDLE, .test = test});
    spots_mark(run.tests);
    bool passes = spot_is_marked(&test->itself) && failure_in(&run, test) == NULL;
    inquiry->baseline->runs += passes;
    observation_free(&run);
    return passes;
}

/* Whether a test fails under this schedule, and some check then proves that a forced collection
 * lost an object. If so, that takes the place of its failure. */
static bool is_proved_by(struct inquiry *inquiry, struct schedule alone)
{
    struct search *search = inquiry->search;
    struct observation run = observe(&search->observer, &alone);
    const struct failure *failure = failure_in(&run, alone.test);
    struct finding probe = {.collector = inquiry->finding.collector, .tally = {1, 1}};
    alone.everywhere = false;
    alone.spots = collected_spots(&run);
    if (failure != NULL)
        finding_take(&probe, &alone, alone.spots, &run, failure);
    if (failure != NULL && failure->evidence != EVIDENCE_PROOF &&
        search->options->diagnose != NULL) {
        search->options->diagnose(&probe, &search->observer);
        if (probe.diagnosis->is_proof && probe.diagnosis->lost.how != NULL)
            inquiry->early_proof = probe.diagnosis;
    }
    observation_free(&run);

    if (probe.failure.evidence != EVIDENCE_PROOF && inquiry->early_proof == NULL) {
        finding_free(&probe);
        free(alone.spots.items);
        return false;
    }
    finding_free(&inquiry->finding);
    inquiry->finding = probe;
    inquiry->found_by = inquiry->reruns[inquiry->rerun_count++] = alone;
    return true;
}

/* As many of a test's spots in the code under test as are worth a major collection or two. */
static struct spot_list spots_for_major(const struct inquiry *inquiry,
                                        const struct observation *observation)
{
    const struct target *target = &inquiry->target;
    uint64_t cost_us =
        USUAL_PER_SITE * collection_cost(target->collector, KIND_MAJOR, target->live_objects);
    struct spot_list spots = {0};
    for (size_t i = 0; i < observation->spot_count && spots.count * cost_us < PROBE_US; i++) {
        struct spot *spot = observation->spots[i].spot;
        if (spot->test == inquiry->finding.failure.test &&
            site_is_under_test(spot->site, inquiry->search->verdict->focus))
            APPEND(spots.items, spots.count, spot);
    }
    return spots;
}

/* A failure with no forced collection may come from one of the runtime's own, which no verifier
 * watches. So the test is run alone with forced ones. Minors may make the object old before it is
 * dropped, and then it takes a major. */
static bool is_proved_under_stress(struct inquiry *inquiry, struct schedule alone,
                                   const struct observation *observation)
{
    const struct finding *finding = &inquiry->finding;
    if (finding->schedule.spots.count > 0 || finding->failure.evidence == EVIDENCE_PROOF ||
        (inquiry->target.kinds & KIND_BIT(KIND_MINOR)) == 0)
        return false;

    struct schedule minor = alone, major = alone;
    minor.kind = KIND_MINOR;
    minor.everywhere = true;
    major.kind = KIND_MAJOR;
    major.last_visit = USUAL_PER_SITE;
    major.spots = spots_for_major(inquiry, observation);

    bool has_proof =
        is_proved_by(inquiry, minor) || ((inquiry->target.kinds & KIND_BIT(KIND_MAJOR)) != 0 &&
                                         major.spots.count > 0 && is_proved_by(inquiry, major));
    free(major.spots.items);
    return has_proof;
}

void plan_reruns(struct inquiry *inquiry, const struct observation *observation)
{
    const struct failure *failure = &inquiry->finding.failure;
    struct schedule rerun = inquiry->found_by;
    rerun.test = failure->test;
    rerun.skipped = (struct spot_list){0};
    rerun.everywhere = false;
    if (failure->test != NULL && is_proved_under_stress(inquiry, rerun, observation))
        return;

    /* A test that needs others even without stress keeps them all. A proof holds either way. */
    if (failure->test == NULL || (failure->evidence != EVIDENCE_PROOF && !passes_alone(inquiry))) {
        rerun = inquiry->found_by;
        rerun.spots = spots_copy(rerun.spots);
        inquiry->reruns[inquiry->rerun_count++] = rerun;
        if (has_tests(inquiry->search) && failure->evidence != EVIDENCE_PROOF)
            run_baseline(inquiry, inquiry->baseline->runs + 1);
        return;
    }
    for (enum company company = ALONE; company <= WITH_EARLIER_TESTS; company++) {
        size_t before = rerun.spots.count;
        struct spot_list spots = spots_with(observation, rerun.test, company);
        if (company != ALONE && spots.count == before) {
            free(spots.items);
            continue;
        }
        rerun.spots = spots;
        inquiry->reruns[inquiry->rerun_count++] = rerun;
    }
}

static void adopt_rerun(struct inquiry *inquiry, const struct schedule *rerun,
                        const struct observation *run, const struct failure *failure)
{
    struct spot_list spots = rerun->test != NULL ? spots_copy(rerun->spots) : collected_spots(run);
    finding_take(&inquiry->finding, rerun, spots, run, failure);
    inquiry->finding.schedule.everywhere = false;
    inquiry->found_by = *rerun;
    free(spots.items);
}

/* A bug may end each run in another way, so any failure that comes twice will do. */
bool recurs(struct inquiry *inquiry)
{
    struct finding *finding = &inquiry->finding;
    struct failure seen[RECURRENCE_RUNS + 1] = {finding->failure};
    unsigned tries[COUNT_OF(inquiry->reruns)] = {0};
    size_t seen_count = 1, turn = 0;
    bool is_again = false, is_proof = finding->failure.evidence == EVIDENCE_PROOF;
    inquiry->search->progress.doing("checking that the failure comes again");
    for (unsigned runs = 0; runs < RECURRENCE_RUNS && !is_again && !inquiry->search->is_halted;
         runs++) {
        /* A proof needs no second run, but one of its test alone may save more than it costs. */
        bool is_first_alone = runs == 0 && inquiry->reruns[0].test != NULL;
        if (is_proof && !is_first_alone && !may_run_again(inquiry))
            break;
        /* Once each way has passed, the failure is too rare to confirm with runs this dear. */
        if (runs >= inquiry->rerun_count && seen_count == 1 && runs_affordable(inquiry) == 0)
            break;

        struct observation run = observe(&inquiry->search->observer, &inquiry->reruns[turn]);
        const struct failure *failure = failure_in(&run, finding->failure.test);
        tries[turn]++;
        /* A test may fail just for want of the others, which says nothing of its proof. */
        if (!is_proof || finding->failure.test == NULL)
            finding->tally.runs += !was_halted(&run);
        else if (failure != NULL && failure->evidence != EVIDENCE_PROOF)
            failure = NULL;
        for (size_t i = 0; failure != NULL && i < seen_count; i++)
            is_again |= same_failure(&seen[i], failure);

        if (is_again) {
            adopt_rerun(inquiry, &inquiry->reruns[turn], &run, failure);
            finding->tally = (struct tally){2, 1 + tries[turn]};
        } else if (failure != NULL) {
            seen[seen_count++] = *failure;
        } else {
            turn = (turn + 1) % inquiry->rerun_count;
        }
        observation_free(&run);
    }
    return is_again;
}
