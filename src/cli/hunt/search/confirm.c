#include "cli/hunt/search/inquiry.h"

#include "platform/map.h"

unsigned baseline_count(const struct baseline *baseline, struct ending ending)
{
    unsigned count = 0;
    for (unsigned i = 0; i < baseline->failure_count; i++)
        count += same_ending(baseline->failures[i], ending);
    return count;
}

bool baseline_is_hopeless(const struct baseline *baseline)
{
    unsigned failed = baseline->failure_count, runs = baseline->runs;
    return (failed == runs && runs >= HOPELESS_STREAK) ||
           (runs >= FLAKY_PLAIN_RUNS && failed * 100 > runs * HOPELESS_PERCENT);
}

/* Runs one schedule several times, side by side. The caller frees each result, and the array. */
static struct observation *observe_repeatedly(struct search *search,
                                              const struct schedule *schedule, size_t count)
{
    struct schedule *schedules = allocate(count, sizeof *schedules);
    struct observation *observations = allocate(count, sizeof *observations);
    for (size_t i = 0; i < count; i++)
        schedules[i] = *schedule;
    search->observer.observe(&search->observer, schedules, observations, count);
    free(schedules);
    return observations;
}

static void keep_plain_failure(struct verdict *verdict, struct observation *run)
{
    free(verdict->plain_output.bytes);
    verdict->plain_output = run->output;
    verdict->plain_ending = run->ending;
    run->output = (struct output){0};
}

static void extend(struct search *search, struct baseline *baseline,
                   const struct schedule *schedule, const struct known_test *test, unsigned runs)
{
    size_t jobs = search->options->jobs;
    while (baseline->runs < runs && !search->is_halted) {
        size_t count = runs - baseline->runs < jobs ? runs - baseline->runs : jobs;
        struct observation *observations = observe_repeatedly(search, schedule, count);
        for (struct observation *run = observations; run < observations + count; run++) {
            const struct failure *failure = failure_in(run, test);
            baseline->runs += !was_halted(run);
            if (failure != NULL)
                APPEND(baseline->failures, baseline->failure_count, failure->ending);
            if (failure != NULL && schedule->mode == RUN_PLAIN)
                keep_plain_failure(search->verdict, run);
            observation_free(run);
        }
        free(observations);
        /* One failure is enough to set a test aside. */
        if (test != NULL && baseline->failure_count > 0)
            return;
    }
}

void run_plain(struct search *search, unsigned runs)
{
    extend(search, &search->baseline, &(struct schedule){.mode = RUN_PLAIN}, NULL, runs);
}

/* Without the library nothing could tell one test from another, so a suite's baseline has it. */
void run_baseline(struct inquiry *inquiry, unsigned runs)
{
    struct schedule schedule = inquiry->finding.schedule;
    schedule.mode = has_tests(inquiry->search) ? RUN_IDLE : RUN_PLAIN;
    extend(inquiry->search, inquiry->baseline, &schedule, inquiry->finding.failure.test, runs);
}

/* A run without stress cannot give the evidence of one with it, so only the endings are compared.
 * A test that fails there in any way is no good witness. */
struct tally plain_tally(const struct inquiry *inquiry)
{
    const struct failure *failure = &inquiry->finding.failure;
    const struct baseline *baseline = inquiry->baseline;
    unsigned failed =
        failure->test != NULL ? baseline->failure_count : baseline_count(baseline, failure->ending);
    return (struct tally){failure->evidence == EVIDENCE_PROOF ? 0 : failed, baseline->runs};
}

static bool must_stop(const struct inquiry *inquiry)
{
    return inquiry->search->is_halted || baseline_is_hopeless(inquiry->baseline);
}

bool outweighs_chance(struct inquiry *inquiry)
{
    struct finding *finding = &inquiry->finding;
    run_baseline(inquiry, FLAKY_PLAIN_RUNS);
    struct sequential_test test = sequential_test_of(0, plain_tally(inquiry), UNSEEN_RATE);
    enum judgement judgement = UNDECIDED;
    while (judgement == UNDECIDED && !must_stop(inquiry)) {
        struct observation run = observe(&inquiry->search->observer, &inquiry->found_by);
        bool failed = failure_like(&run, &finding->failure) != NULL;
        judgement = sequential_test_add(&test, failed);
        /* A run that failed by chance may have ended before it reached the cause. */
        struct spot_list reached = failed ? collected_spots(&run) : (struct spot_list){0};
        spots_join(&finding->schedule.spots, reached);
        free(reached.items);
        observation_free(&run);
    }
    finding->tally = test.tally;
    return judgement == GUILTY && !must_stop(inquiry);
}

/* One run with everything but the suspected cause. */
static bool control_fails(struct inquiry *inquiry)
{
    const struct finding *finding = &inquiry->finding;
    struct schedule control = finding->schedule;
    control.stall_ns = STALL_MULTIPLE * inquiry->collection_ns + 1;
    control.stalls = inquiry->collections;
    control.unpoisoned |= !control.everywhere && distinct_sites(control.spots) == 0;

    inquiry->search->progress.doing("checking the failure against a control");
    struct observation run = observe(&inquiry->search->observer, &control);
    const struct failure *failure = failure_in(&run, finding->failure.test);
    bool failed = failure != NULL && same_ending(failure->ending, finding->failure.ending);
    /* It made no collection, so it is one more run that the test passed without stress. */
    if (failure == NULL && !was_halted(&run) && finding->failure.test != NULL)
        inquiry->baseline->runs++;
    observation_free(&run);
    return failed;
}

bool fails_in_control(struct inquiry *inquiry)
{
    struct sequential_test test = sequential_test_of(failure_rate(inquiry->finding.tally),
                                                     plain_tally(inquiry), UNSEEN_CONTROL_RATE);
    enum judgement judgement = UNDECIDED;
    while (judgement == UNDECIDED && !must_stop(inquiry))
        judgement = sequential_test_add(&test, control_fails(inquiry));
    return judgement == GUILTY;
}

bool outdoes_control(struct inquiry *inquiry)
{
    struct tally stressed = inquiry->finding.tally, control = {0};
    while (control.runs < stressed.runs + CONFIRMING_RUNS && !must_stop(inquiry)) {
        control.failed += control_fails(inquiry);
        control.runs++;
        if (chance_of_luck(stressed, control) < LIKELY_BELOW)
            return !must_stop(inquiry);
    }
    return false;
}

static void repeat(struct inquiry *inquiry, size_t count)
{
    struct finding *finding = &inquiry->finding;
    struct observation *runs = observe_repeatedly(inquiry->search, &finding->schedule, count);
    for (size_t i = 0; i < count; i++) {
        finding->tally.runs += !was_halted(&runs[i]);
        finding->tally.failed += failure_like(&runs[i], &finding->failure) != NULL;
        observation_free(&runs[i]);
    }
    free(runs);
}

bool is_likely(struct inquiry *inquiry, bool may_run)
{
    const struct finding *finding = &inquiry->finding;
    while (finding->failure.evidence != EVIDENCE_PROOF) {
        struct tally stressed = finding->tally, plain = plain_tally(inquiry);
        if (finding->failure.evidence == EVIDENCE_RESULT || inquiry->baseline->failure_count > 0 ||
            stressed.failed < 2 || 2 * stressed.failed < stressed.runs)
            return false;
        /* The first failure is why the schedule was looked at, so it is no evidence. */
        struct tally later = {stressed.failed - 1, stressed.runs - 1};
        if (chance_of_luck(later, plain) < LIKELY_BELOW)
            break;
        if (!may_run || must_stop(inquiry) || stressed.runs >= CONFIRMING_RUNS)
            return false;
        if (plain.runs <= stressed.runs)
            run_baseline(inquiry, plain.runs + 1);
        else
            repeat(inquiry, 1);
    }
    return true;
}

static unsigned confirming_runs(const struct inquiry *inquiry)
{
    if (inquiry->finding.failure.ending.how == ENDED_BY_HANG)
        return CONFIRMING_RUNS_OF_HANG;
    if (!has_tests(inquiry->search))
        return CONFIRMING_RUNS;
    return finding_evidence(&inquiry->finding) == EVIDENCE_PROOF ? CONFIRMING_RUNS_OF_PROOF
                                                                 : CONFIRMING_RUNS_OF_TEST;
}

static bool is_lost(struct tally stressed, struct tally plain)
{
    if (stressed.runs >= CONFIRMING_RUNS_LIMIT)
        return true;
    if (plain.failed == 0)
        return stressed.failed == 0 && stressed.runs >= 2 * CONFIRMING_RUNS;
    double luck = chance_of_luck(stressed, plain);
    return (stressed.runs >= CONFIRMING_RUNS && luck > HOPELESS_LUCK) ||
           (stressed.runs >= 3 * CONFIRMING_RUNS && luck > UNPROMISING_LUCK);
}

/* By a seeded lot, so that a command which fails on every third run cannot fall in step. */
static bool is_plain_turn(const struct inquiry *inquiry, struct tally stressed, struct tally plain)
{
    const struct search *search = inquiry->search;
    if (stressed.runs < confirming_runs(inquiry) ||
        plain.runs >= PLAIN_RUNS_PER_STRESSED * stressed.runs)
        return false;
    return stressed.failed == stressed.runs ||
           hash_number(search->options->seed, search->verdict->runs) % 2 == 0;
}

bool confirm(struct inquiry *inquiry)
{
    struct finding *finding = &inquiry->finding;
    unsigned jobs = (unsigned)inquiry->search->options->jobs, earlier = inquiry->baseline->runs;
    bool is_proof = finding_evidence(finding) == EVIDENCE_PROOF;
    struct tally before = finding->tally;
    finding->tally = (struct tally){0};

    while (!must_stop(inquiry) && (!is_proof || may_run_again(inquiry))) {
        struct tally stressed = finding->tally, plain = plain_tally(inquiry);
        inquiry->search->progress.doing(
            "confirming: failed %u of %u runs, and %u of %u without stress", stressed.failed,
            stressed.runs, plain.failed, plain.runs);
        bool is_erratic = stressed.failed < stressed.runs || plain.failed > 0;
        bool is_sure = stressed.runs >= confirming_runs(inquiry) && stressed.failed > 0 &&
                       (is_proof || chance_of_luck(stressed, plain) <
                                        (is_erratic ? ERRATIC_CONFIRMED_BELOW : CONFIRMED_BELOW));
        if ((!is_sure && is_lost(stressed, plain)) ||
            (finding->failure.test != NULL && plain.failed > 0))
            break;
        /* A crash may have left files behind that now fail every run, so one more is plain. */
        if (is_sure && inquiry->baseline->runs > earlier)
            return true;
        if (is_sure || (!is_proof && is_plain_turn(inquiry, stressed, plain)))
            run_baseline(inquiry, plain.runs + (is_sure ? 1 : jobs));
        else
            repeat(inquiry, jobs);
    }
    /* What is said of an unconfirmed failure rests on all its runs. */
    finding->tally.failed += before.failed;
    finding->tally.runs += before.runs;
    return false;
}
