/* Hunts in simulated programs, with no process, and prints what came of them.
 *
 *     simulate-hunts SEED HUNTS [sites=N] [rate=LOW-HIGH] [flaky=LOW-HIGH] [tests=N] [halts]
 * [budget]
 *
 * Each program has a bug that needs collections at `sites` sites and then shows in `rate` percent
 * of runs. It also fails by itself in `flaky` percent of runs. With `tests` it is a suite, which
 * has a second bug, a red test and a test with a deadline. With `halts` each hunt is stopped after
 * a random number of runs, and `budget` tells the search beforehand that it will be. */
#include "cli/hunt/search/search.h"
#include "platform/map.h"

#include <stdlib.h>
#include <string.h>

enum { SITES_LIMIT = 60, TESTS_LIMIT = 40, CAUSES_LIMIT = 3, BUGS = 2, RUNS_BEFORE_HALT = 100 };
enum { RED_TEST = 3, DEADLINE_TEST = 5, FIRST_GUILTY_TEST = 6, DEADLINE_COLLECTIONS = 5 };

struct range {
    unsigned low, high;
};

static struct {
    unsigned sites, tests;
    struct range rate, flaky;
    bool halts, has_budget;
} scenario;

struct bug {
    unsigned test, causes[CAUSES_LIMIT], percent;
    bool crashes;
};

struct program {
    struct observer observer;
    uint64_t random;
    unsigned site_count, visits[SITES_LIMIT];
    struct bug bugs[BUGS];
    unsigned bug_count, flaky_percent, runs_left;
    bool flakes_by_crash;
    uint64_t history; /* a hash of every schedule that was asked for */
};

static struct code vm = {"/vm", "/vm", "vm", .is_program = true, .rank = FOCUS_OWN};
static struct known_site sites[SITES_LIMIT];
static struct known_test tests[TESTS_LIMIT];
static struct spot spots[TESTS_LIMIT][SITES_LIMIT];

static void ignore_line(const char *format, ...)
{
    (void)format;
}

static void ignore_forecast(const struct forecast *forecast)
{
    (void)forecast;
}

static unsigned draw(struct program *program, unsigned low, unsigned high)
{
    program->random = hash_number(program->random, 1);
    return low + (unsigned)(program->random % (high - low + 1));
}

static bool happens(struct program *program, unsigned percent)
{
    return draw(program, 0, 99) < percent;
}

static struct known_test *test_numbered(unsigned number)
{
    return scenario.tests > 0 ? &tests[number] : NULL;
}

static bool is_wanted(const struct schedule *schedule, const struct known_test *test)
{
    bool is_named = schedule->test == NULL || schedule->test == test;
    for (size_t i = 0; i < schedule->spots.count; i++)
        is_named |= schedule->spots.items[i]->test == test;
    for (size_t i = 0; i < schedule->skipped.count; i++)
        is_named &= schedule->skipped.items[i]->test != test;
    return is_named;
}

/* Fills in the collections that one test gets at each site, and returns their sum. */
static unsigned visit_sites(const struct program *program, const struct schedule *schedule,
                            unsigned test, struct observation *run, unsigned *collections)
{
    unsigned sum = 0;
    spots_mark(schedule->spots);
    for (unsigned site = 0; site < program->site_count && schedule->mode <= RUN_SURVEY; site++) {
        struct spot *spot = &spots[test][site];
        unsigned visits = 0;
        for (unsigned i = 0; i < program->visits[site]; i++)
            visits += schedule->percent == 0 ||
                      hash_number(hash_number(schedule->seed, site), i) % 100 < schedule->percent;
        unsigned due =
            schedule->everywhere || spot_is_marked(spot)
                ? (unsigned)collections_in(visits, schedule->per_site > 0 ? schedule->per_site : 2)
                : 0;
        sum += due;
        collections[site] = schedule->stall_ns == 0 ? due : 0;
        APPEND(run->spots, run->spot_count,
               (struct spot_count){spot, "callback", visits, collections[site], .rank = 0});
    }
    return sum;
}

/* Returns whether the process goes on. */
static bool add_failure(struct observation *run, const struct schedule *schedule, unsigned test,
                        bool crashes)
{
    run->ending =
        crashes ? (struct ending){ENDED_BY_SIGNAL, 11} : (struct ending){ENDED_BY_STATUS, 1};
    struct failure failure = {.ending = run->ending,
                              .evidence = crashes ? EVIDENCE_CRASH : EVIDENCE_RESULT,
                              .reached_native = true};
    failure.test = schedule->mode != RUN_PLAIN ? test_numbered(test) : NULL;
    if (failure.test != NULL && !crashes)
        failure.ending = (struct ending){.how = ENDED_BY_ASSERTION};
    if (failure_in(run, failure.test) == NULL)
        APPEND(run->failures, run->failure_count, failure);
    return !crashes;
}

static bool run_test(struct program *program, const struct schedule *schedule, unsigned test,
                     struct observation *run)
{
    unsigned collections[SITES_LIMIT] = {0};
    unsigned time = visit_sites(program, schedule, test, run, collections);
    if (scenario.tests > 0 && schedule->mode != RUN_PLAIN)
        APPEND(run->tests.items, run->tests.count, &tests[test].itself);
    if (scenario.tests > 0 &&
        (test == RED_TEST || (test == DEADLINE_TEST && time > DEADLINE_COLLECTIONS)))
        return add_failure(run, schedule, test, false);
    if (test == 0 && happens(program, program->flaky_percent))
        return add_failure(run, schedule, test, program->flakes_by_crash);
    for (const struct bug *bug = program->bugs; bug < program->bugs + program->bug_count; bug++) {
        bool is_caused = bug->test == test;
        for (unsigned i = 0; i < scenario.sites; i++)
            is_caused &= collections[bug->causes[i]] > 0;
        if (is_caused && happens(program, bug->percent))
            return add_failure(run, schedule, test, bug->crashes);
    }
    return true;
}

static void run_program(struct program *program, const struct schedule *schedule,
                        struct observation *run)
{
    run->ending.how = ENDED_WELL;
    bool goes_on = true;
    for (unsigned test = 0; goes_on && test < (scenario.tests > 0 ? scenario.tests : 1); test++)
        if (scenario.tests == 0 || schedule->mode == RUN_PLAIN || is_wanted(schedule, &tests[test]))
            goes_on = run_test(program, schedule, test, run);
    if (schedule->mode != RUN_PLAIN)
        APPEND(run->programs, run->program_count,
               (struct program_run){&vm, .collector = "callback", .has_own_collector = true,
                                    .allocations = 1, .collections = collections_of(run)});
}

static void simulate(struct observer *observer, const struct schedule *schedules,
                     struct observation *observations, size_t count)
{
    struct program *program = (struct program *)observer;
    for (size_t i = 0; i < count && program->runs_left > 0; i++, program->runs_left--) {
        run_program(program, &schedules[i], &observations[i]);
        program->history = hash_number(hash_number(program->history, schedules[i].mode),
                                       collections_of(&observations[i]));
        /* Times differ from one hunt to the next, as on a busy machine. */
        observations[i].seconds = rand() % 1000; // NOLINT(cert-msc30-c,cert-msc50-cpp)
        observations[i].collection_ns = (uint64_t)observations[i].seconds;
    }
}

static struct program make_program(uint64_t seed)
{
    struct program program = {{simulate, .why_halted = "the simulation ended"}, .random = seed};
    program.site_count =
        scenario.tests > 0 ? draw(&program, 8, 16) : draw(&program, 10, SITES_LIMIT);
    for (unsigned i = 0; i < program.site_count; i++)
        program.visits[i] = draw(&program, 1, 4);
    program.flaky_percent = draw(&program, scenario.flaky.low, scenario.flaky.high);
    program.flakes_by_crash = happens(&program, 50);
    program.runs_left = scenario.halts ? draw(&program, 1, RUNS_BEFORE_HALT) : UINT32_MAX;
    program.bug_count = scenario.sites == 0 ? 0 : scenario.tests > 0 ? BUGS : 1;

    for (unsigned i = 0; i < program.bug_count; i++) {
        struct bug *bug = &program.bugs[i];
        unsigned first = draw(&program, 0, program.site_count - 1),
                 step = draw(&program, 1, program.site_count / CAUSES_LIMIT);
        bug->test =
            scenario.tests > 0
                ? FIRST_GUILTY_TEST + i +
                      BUGS * draw(&program, 0, (scenario.tests - FIRST_GUILTY_TEST) / BUGS - 1)
                : 0;
        bug->percent = draw(&program, scenario.rate.low, scenario.rate.high);
        bug->crashes = happens(&program, 50);
        for (unsigned k = 0; k < CAUSES_LIMIT; k++)
            bug->causes[k] = (first + k * step) % program.site_count;
    }
    return program;
}

/* How many spots a finding has beyond the causes of a bug; -1 if it holds no bug's. */
static int excess_of(const struct program *program, const struct finding *finding)
{
    spots_mark(finding->schedule.spots);
    for (const struct bug *bug = program->bugs; bug < program->bugs + program->bug_count; bug++) {
        bool holds = finding->failure.test == test_numbered(bug->test);
        for (unsigned i = 0; i < scenario.sites; i++)
            holds &=
                finding->schedule.everywhere || spot_is_marked(&spots[bug->test][bug->causes[i]]);
        if (holds)
            return finding->schedule.everywhere
                       ? SITES_LIMIT
                       : (int)(finding->schedule.spots.count - scenario.sites);
    }
    return -1;
}

static struct totals {
    unsigned statuses[STATUS_UNSTRESSED + 1];
    unsigned bugs, found, exact, false_findings, runs, unrepeatable, wrongly_set_aside;
} totals;

static uint64_t hunt(uint64_t seed, struct totals *sums)
{
    struct program program = make_program(seed);
    struct verdict verdict = {0};
    struct search_options options = {.per_site = 2,
                                     .seed = 1,
                                     .fills_budget = scenario.has_budget,
                                     .jobs = 1,
                                     .max_findings = 10,
                                     .shards = 1,
                                     .progress = {ignore_line, ignore_line, ignore_forecast}};
    search_run(&program.observer, &options, &verdict);

    sums->statuses[verdict.status]++;
    sums->bugs += program.bug_count;
    sums->runs += verdict.runs;
    for (size_t i = 0; i < verdict.finding_count; i++) {
        int excess = excess_of(&program, &verdict.findings[i]);
        sums->found += excess >= 0;
        sums->exact += excess == 0;
        sums->false_findings += excess < 0;
        finding_free(&verdict.findings[i]);
    }
    for (size_t i = 0; i < verdict.set_aside_count; i++) {
        const struct set_aside *aside = &verdict.set_aside[i];
        bool is_red = aside->test == test_numbered(RED_TEST) ||
                      (aside->test == test_numbered(0) && program.flaky_percent > 0);
        sums->wrongly_set_aside +=
            scenario.tests > 0 &&
            (aside->test == &tests[DEADLINE_TEST] ? aside->why != ASIDE_TIMING : !is_red);
    }
    return hash_number(program.history, verdict.status);
}

static void read_word(const char *word)
{
    char *rest = strchr(word, '=');
    unsigned low = rest != NULL ? (unsigned)strtoul(rest + 1, &rest, 10) : 0;
    struct range range = {low, rest != NULL && *rest == '-' ? (unsigned)strtoul(rest + 1, NULL, 10)
                                                            : low};
    if (strncmp(word, "sites=", 6) == 0 && low <= CAUSES_LIMIT)
        scenario.sites = low;
    else if (strncmp(word, "tests=", 6) == 0 && low >= FIRST_GUILTY_TEST + BUGS &&
             low <= TESTS_LIMIT)
        scenario.tests = low;
    else if (strncmp(word, "rate=", 5) == 0)
        scenario.rate = range;
    else if (strncmp(word, "flaky=", 6) == 0)
        scenario.flaky = range;
    else if (strcmp(word, "halts") == 0)
        scenario.halts = true;
    else if (strcmp(word, "budget") == 0)
        scenario.halts = scenario.has_budget = true;
    else
        abort();
}

int main(int count, char **words)
{
    if (count < 3)
        abort();
    for (int i = 3; i < count; i++)
        read_word(words[i]);
    for (unsigned test = 0; test < TESTS_LIMIT; test++) {
        tests[test] = (struct known_test){test + 1, "test", .itself = {.test = &tests[test]}};
        for (unsigned site = 0; site < SITES_LIMIT; site++) {
            sites[site] = (struct known_site){.id = site + 1, .native = {&vm, site}};
            spots[test][site] = (struct spot){&sites[site], .test = test_numbered(test)};
        }
    }

    uint64_t seed = strtoull(words[1], NULL, 10), hunts = strtoull(words[2], NULL, 10);
    for (uint64_t i = 0; i < hunts; i++) {
        uint64_t history = hunt(hash_number(seed, i), &totals);
        if (i % 16 == 0)
            totals.unrepeatable += hunt(hash_number(seed, i), &(struct totals){0}) != history;
    }
    printf("{\"bugs\": %u, \"found\": %u, \"exact\": %u, \"false\": %u, \"runs\": %u, "
           "\"unrepeatable\": %u, "
           "\"wrongly_set_aside\": %u, \"statuses\": [",
           totals.bugs, totals.found, totals.exact, totals.false_findings, totals.runs,
           totals.unrepeatable, totals.wrongly_set_aside);
    for (size_t i = 0; i <= STATUS_UNSTRESSED; i++)
        printf("%u%s", totals.statuses[i], i < STATUS_UNSTRESSED ? ", " : "]}\n");
    return 0;
}
