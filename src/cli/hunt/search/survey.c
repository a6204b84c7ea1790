#include "cli/hunt/search/internal.h"

#include "platform/map.h"

/* What the runs of one survey showed. */
struct survey {
    struct schedule schedule;
    struct spot_count *spots;
    size_t spot_count;
    struct program_run *programs;
    size_t program_count;
};

struct surveys {
    struct survey *items;
    size_t count;
};

/* Borrows its strings. */
struct name_set {
    const char **items;
    size_t count;
};

static bool has_name(struct name_set names, const char *name)
{
    for (size_t i = 0; i < names.count; i++)
        if (same_text(names.items[i], name))
            return true;
    return false;
}

static void add_name(struct name_set *names, const char *name)
{
    if (!has_name(*names, name))
        APPEND(names->items, names->count, name);
}

/* A red test may end the run, so the tests behind it get another. */
static void set_aside_red_tests(struct search *search)
{
    for (bool goes_on = true; goes_on;) {
        search->progress.doing("looking for tests that fail without stress");
        struct observation run =
            observe(&search->observer, &(struct schedule){RUN_IDLE, .skipped = search->tests});
        size_t known = search->left_out.count;
        spots_join(&search->tests, run.tests);
        for (const struct failure *red = run.failures; red < run.failures + run.failure_count;
             red++)
            if (red->test != NULL)
                set_aside(search, red->test,
                          red->test->is_suppressed ? ASIDE_SUPPRESSED : ASIDE_FAILS_ANYWAY);
        search->verdict->has_tests = has_tests(search);
        goes_on = search->left_out.count > known;
        observation_free(&run);
    }
    search->full_runs++;
}

/* False if the command never passes and has no tests to tell apart. */
static bool run_without_stress(struct search *search)
{
    const struct baseline *baseline = &search->baseline;
    search->progress.doing("without stress");
    run_plain(search, 1);
    search->full_runs++;
    search->verdict->passed_at_first = baseline->failure_count == 0;
    if (baseline->failure_count > 0)
        set_aside_red_tests(search);
    while (baseline->failure_count == baseline->runs && !has_tests(search) && !is_over(search)) {
        search->progress.doing("without stress, run %u", baseline->runs + 1);
        run_plain(search, baseline->runs + 1);
    }
    return !is_over(search);
}

static void learn_from_survey(struct search *search, struct observation *observation, void *data)
{
    struct survey *survey = data;
    bool is_first = survey->program_count == 0;
    if (is_first)
        search->survey_seconds = observation->seconds;
    if (observation->failed_processes > search->processes_failed_in_survey)
        search->processes_failed_in_survey = observation->failed_processes;
    if (search->why_unstressed == NULL && observation->why_unstressed != NULL)
        search->why_unstressed = copy_of(observation->why_unstressed);

    /* A run for the tests behind a crash shows the spots outside any test once more. */
    for (size_t i = 0; i < observation->spot_count; i++)
        if (is_first || observation->spots[i].spot->test != NULL)
            APPEND(survey->spots, survey->spot_count, observation->spots[i]);
    for (size_t i = 0; i < observation->program_count; i++)
        APPEND(survey->programs, survey->program_count, observation->programs[i]);
    observation->program_count = 0;
}

static bool take_survey(struct search *search, struct surveys *surveys, struct schedule schedule)
{
    struct survey survey = {.schedule = schedule};
    survey.schedule.mode = RUN_SURVEY;
    search->progress.doing("looking for tests, runtimes and sites");

    struct schedule first = without_left_out(search, &survey.schedule);
    struct observation observation = observe(&search->observer, &first);
    free_lists(&first);
    search->full_runs++;

    bool is_whole = finish_pass(search, &survey.schedule, &observation, learn_from_survey, &survey);
    APPEND(surveys->items, surveys->count, survey);
    return is_whole && !is_over(search);
}

/* A process stresses one runtime at a time, so a second one in it needs a survey of its own. */
static bool survey_other_runtimes(struct search *search, struct surveys *surveys)
{
    unsigned rows = 0;
    for (size_t i = 0; i < surveys->items[0].program_count; i++)
        rows |= surveys->items[0].programs[i].other_runtimes;
    for (unsigned row = 0; collector_in_row(row + 1) != NULL; row++)
        if ((rows >> (row + 1) & 1) != 0 &&
            !take_survey(search, surveys,
                         (struct schedule){.collector = collector_in_row(row + 1)}))
            return false;
    return true;
}

/* A schedule cannot choose among the processes that visit a spot, so they count as one dear spot.
 */
static void merge_spots(struct target *target, const struct survey *survey)
{
    struct map places = {0}; /* counted from 1 */
    for (const struct spot_count *seen = survey->spots; seen < survey->spots + survey->spot_count;
         seen++) {
        if (!same_text(seen->collector, target->collector))
            continue;
        size_t place = map_get(&places, (uintptr_t)seen->spot);
        if (place == 0) {
            APPEND(target->spots, target->spot_count, *seen);
            checked(map_put(&places, (uintptr_t)seen->spot, target->spot_count) ? target : NULL);
            continue;
        }
        struct spot_count *known = &target->spots[place - 1];
        known->repeats++;
        if (seen->visits > known->visits)
            known->visits = seen->visits;
        if (known->rank == 0)
            known->rank = seen->rank;
    }
    map_clear(&places);
}

/* A later survey of the same collector has seen more processes, and replaces the earlier. */
static void add_target(struct search *search, const struct survey *survey, const char *collector)
{
    struct target target = {.base = survey->schedule, .collector = collector};
    target.base.mode = RUN_STRESSED;
    /* A callback is no choice of --collector: it comes before any. */
    if (!same_text(collector, "callback"))
        target.base.collector = collector;
    target_measure(&target, survey->programs, survey->program_count);
    merge_spots(&target, survey);

    for (size_t i = 0; i < search->target_count; i++)
        if (same_text(search->targets[i].collector, collector)) {
            free(search->targets[i].spots);
            search->targets[i] = target;
            return;
        }
    APPEND(search->targets, search->target_count, target);
}

/* A survey shows only the extensions of the runtime that it stresses, so for a process with two
 * runtimes the other surveys are asked too. */
static bool hosts_code_under_test(const struct search *search, const struct surveys *surveys,
                                  const struct program_run *run)
{
    for (size_t i = 0; run->other_runtimes != 0 && i < surveys->count; i++)
        for (size_t k = 0; k < surveys->items[i].program_count; k++) {
            const struct program_run *other = &surveys->items[i].programs[k];
            if (other->program == run->program && other->other_runtimes != 0 &&
                runs_code_under_test(other, search->verdict->focus))
                return true;
        }
    return runs_code_under_test(run, search->verdict->focus);
}

/* `takes_any` also accepts a collector that is no runtime and no callback. */
static void add_targets(struct search *search, const struct surveys *surveys,
                        const struct survey *survey, bool takes_any)
{
    struct name_set collectors = {0};
    for (const struct program_run *run = survey->programs;
         run < survey->programs + survey->program_count; run++)
        if (run->collector != NULL && (run->has_own_collector || takes_any) &&
            hosts_code_under_test(search, surveys, run))
            add_name(&collectors, run->collector);
    for (size_t i = 0; i < collectors.count; i++)
        add_target(search, survey, collectors.items[i]);
    free(collectors.items);
}

/* A runtime's collections say little about a library that knows nothing of its objects. */
static bool needs_checked_heap(const struct program_run *run, enum focus_rank focus)
{
    if (run->collector == NULL || run->program->unforced_runtime != NULL)
        return false;
    if (!run->has_own_collector)
        return runs_code_under_test(run, focus);
    for (size_t i = 0; i < run->library_count && !run->program->has_callback; i++)
        if (is_under_test(run->libraries[i], focus) && !run->libraries[i]->is_extension &&
            !run->libraries[i]->is_runtime_home)
            return true;
    return false;
}

/* The programs that need the checked heap get it, and no others do. The list
 * names the others, since a test program may get a new name in each run. */
static bool survey_checked_heap(struct search *search, struct surveys *surveys)
{
    const struct program_run *runs = surveys->items[0].programs;
    size_t count = surveys->items[0].program_count;
    struct name_set checked = {0}, spared = {0};
    for (const struct program_run *run = runs; run < runs + count; run++)
        if (needs_checked_heap(run, search->verdict->focus))
            add_name(&checked, run->program->given_path);
    for (size_t i = 0; i < count && checked.count > 0; i++)
        if (!has_name(checked, runs[i].program->given_path))
            add_name(&spared, runs[i].program->given_path);
    free(checked.items);
    if (checked.count == 0)
        return true;

    /* A finding may borrow the list, so it lasts until exit. */
    struct schedule schedule = {
        .collector = "heap", .spared = spared.items, .spared_count = spared.count};
    if (!take_survey(search, surveys, schedule))
        return false;
    add_target(search, &surveys->items[surveys->count - 1], schedule.collector);
    return true;
}

static bool find_targets(struct search *search, struct surveys *surveys)
{
    bool chooses = !search->options->has_collector;
    if (!take_survey(search, surveys, (struct schedule){0}) ||
        (chooses && !survey_other_runtimes(search, surveys)))
        return false;
    coverage_add_obstacles(search, surveys->items[0].programs, surveys->items[0].program_count);
    for (size_t i = 0; i < surveys->count; i++)
        add_targets(search, surveys, &surveys->items[i], !chooses);
    return !chooses || survey_checked_heap(search, surveys);
}

bool survey(struct search *search)
{
    struct surveys surveys = {0};
    bool goes_on = run_without_stress(search) && find_targets(search, &surveys);
    for (size_t i = 0; i < surveys.count; i++) {
        for (size_t k = 0; k < surveys.items[i].program_count; k++)
            free(surveys.items[i].programs[k].libraries);
        free(surveys.items[i].programs);
        free(surveys.items[i].spots);
    }
    free(surveys.items);
    return goes_on;
}
