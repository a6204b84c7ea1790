#include "cli/hunt/search/internal.h"

#include <stdarg.h>

/* Once the observer has halted, no run starts, and every loop falls through with what it has. */
static void observe_and_count(struct observer *observer, const struct schedule *schedules,
                              struct observation *observations, size_t count)
{
    struct search *search = (struct search *)observer;
    unsigned wrapper_runs = search->world->wrapper_runs;

    search->world->skips_wrapper = observer->skips_wrapper && !search->needs_wrapper;
    if (!search->is_halted)
        search->world->observe(search->world, schedules, observations, count);
    search->full_runs += search->world->wrapper_runs - wrapper_runs;
    observer->why_halted = search->world->why_halted;
    for (size_t i = 0; i < count; i++) {
        search->is_halted |= was_halted(&observations[i]);
        observations[i].cost_us = cost_of_run(&schedules[i], &observations[i]);
        search->spent_us += observations[i].cost_us;
        if (schedules[i].mode != RUN_PLAIN)
            search->latest_us = observations[i].cost_us;
        search->direct_runs += observations[i].is_direct;
        search->verdict->runs += !was_halted(&observations[i]);
    }
}

bool is_over(const struct search *search)
{
    return search->is_halted || search->is_stopped ||
           (!has_tests(search) && baseline_is_hopeless(&search->baseline));
}

bool is_left_out(const struct search *search, const struct known_test *test)
{
    spots_mark(search->left_out);
    return spot_is_marked(&test->itself);
}

void leave_out(struct search *search, struct known_test *test)
{
    if (test != NULL && !is_left_out(search, test))
        APPEND(search->left_out.items, search->left_out.count, &test->itself);
}

void set_aside(struct search *search, struct known_test *test, enum aside_reason why)
{
    struct verdict *verdict = search->verdict;
    if (test != NULL && is_left_out(search, test))
        return;
    for (size_t i = 0; test == NULL && i < verdict->set_aside_count; i++)
        if (verdict->set_aside[i].test == NULL && verdict->set_aside[i].why == why)
            return;
    APPEND(verdict->set_aside, verdict->set_aside_count, (struct set_aside){test, why});
    search->fails_anyway |= why == ASIDE_FAILS_ANYWAY;
    leave_out(search, test);
}

void doubt_hunt(struct search *search, const char *format, ...)
{
    char *reason;
    if (search->why_inconclusive != NULL)
        return;
    va_list arguments;
    va_start(arguments, format);
    search->why_inconclusive = checked(vasprintf(&reason, format, arguments) < 0 ? NULL : reason);
    va_end(arguments);
}

static bool fails_anyway(const struct search *search)
{
    const struct baseline *baseline = &search->baseline;
    bool has_never_passed = baseline->runs > 1 && baseline->failure_count == baseline->runs;
    return search->fails_anyway ||
           (!has_tests(search) && (baseline_is_hopeless(baseline) || has_never_passed));
}

/* A failure in doubt is explained once the command has ended in the same way by itself. */
static void drop_explained_doubt(struct search *search)
{
    struct finding *doubt = search->verdict->doubt;
    if (doubt != NULL && !has_tests(search) &&
        (fails_anyway(search) || baseline_count(&search->baseline, doubt->failure.ending) > 0)) {
        finding_free(doubt);
        free(doubt);
        search->verdict->doubt = NULL;
    }
}

static void settle(struct search *search, bool is_complete)
{
    struct verdict *verdict = search->verdict;
    drop_explained_doubt(search);
    if (verdict->doubt != NULL)
        search->why_inconclusive = search->why_in_doubt;
    if (!is_complete && search->is_halted && !search->is_stopped)
        doubt_hunt(search, "%s before every kind had passed", search->world->why_halted);
    if (!is_complete && !is_over(search))
        doubt_hunt(search, "the command fails too often%s to get every kind through it",
                   verdict->set_aside_count > 0 && !has_tests(search)
                       ? " in code that is suppressed"
                       : "");
    coverage_finish(search);

    const char *gap = coverage_gap(search, is_complete && !search->is_stopped);
    verdict->plain = (struct tally){search->baseline.failure_count, search->baseline.runs};
    verdict->reason = gap != NULL ? gap : search->why_inconclusive;
    verdict->status = verdict->finding_count > 0 ? STATUS_FOUND
                      : fails_anyway(search)     ? STATUS_FAILS_ANYWAY
                      : gap != NULL              ? STATUS_UNSTRESSED
                      : verdict->reason != NULL  ? STATUS_INCONCLUSIVE
                                                 : STATUS_CLEAN;
}

void search_run(struct observer *observer, const struct search_options *options,
                struct verdict *verdict)
{
    struct search search = {.observer = {.observe = observe_and_count},
                            .world = observer,
                            .options = options,
                            .progress = options->progress,
                            .verdict = verdict};
    verdict->focus = FOCUS_NONE;
    settle(&search, survey(&search) && run_queue(&search));

    for (size_t i = 0; i < search.target_count; i++)
        free(search.targets[i].spots);
    free(search.targets);
    free(search.baseline.failures);
    free(search.tests.items);
    free(search.left_out.items);
    free(search.avoided.items);
    free(search.dismissed);
    free(search.collected.items);
}
