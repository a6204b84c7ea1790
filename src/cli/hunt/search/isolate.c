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

static bool passes_alone(struct inquiry *inquiry)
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

/* A failure with no forced collection may come from one of the runtime's own, which no verifier
 * watches. If the test gives a proof when it runs alone with forced ones, that takes its place. */
static bool is_proved_under_stress(struct inquiry *inquiry, struct schedule alone)
{
    struct finding *finding = &inquiry->finding;
    if (finding->schedule.spots.count > 0 || finding->failure.evidence == EVIDENCE_PROOF ||
        (inquiry->target.kinds & KIND_BIT(KIND_MINOR)) == 0)
        return false;
    alone.kind = KIND_MINOR;
    alone.everywhere = true;

    struct observation run = observe(&inquiry->search->observer, &alone);
    const struct failure *failure = failure_in(&run, alone.test);
    bool is_proved = failure != NULL && failure->evidence == EVIDENCE_PROOF;
    if (is_proved) {
        alone.everywhere = false;
        alone.spots = collected_spots(&run);
        finding_take(finding, &alone, alone.spots, &run, failure);
        inquiry->reruns[inquiry->rerun_count++] = alone;
    }
    observation_free(&run);
    return is_proved;
}

void plan_reruns(struct inquiry *inquiry, const struct observation *observation)
{
    struct schedule rerun = inquiry->found_by;
    /* A test that needs others even without stress keeps them all. */
    if (inquiry->finding.failure.test == NULL || !passes_alone(inquiry)) {
        rerun.spots = spots_copy(rerun.spots);
        inquiry->reruns[inquiry->rerun_count++] = rerun;
        if (has_tests(inquiry->search))
            run_baseline(inquiry, inquiry->baseline->runs + 1);
        return;
    }

    rerun.test = inquiry->finding.failure.test;
    rerun.skipped = (struct spot_list){0};
    rerun.everywhere = false;
    if (is_proved_under_stress(inquiry, rerun))
        return;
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
    bool is_again = false;
    inquiry->search->progress.doing("checking that the failure comes again");
    for (unsigned runs = 0; runs < RECURRENCE_RUNS && !is_again && !inquiry->search->is_halted;
         runs++) {
        struct observation run = observe(&inquiry->search->observer, &inquiry->reruns[turn]);
        const struct failure *failure = failure_in(&run, finding->failure.test);
        tries[turn]++;
        finding->tally.runs += !was_halted(&run);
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
