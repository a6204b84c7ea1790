#include "cli/hunt/search/internal.h"

struct queue {
    struct planner **planners; /* one for each target */
    struct pass_list planned;
    size_t dealt;           /* of those, each of which was taken or left to another shard */
    struct pass_list taken; /* it borrows their spots */
    size_t done;
};

struct pass_totals {
    const struct target *target;
    uint64_t collections;
    double seconds;
};

static bool shards_tests(const struct search *search)
{
    return has_tests(search) && search->options->shards > 1;
}

static void learn_from_pass(struct search *search, struct observation *observation, void *data)
{
    struct pass_totals *totals = data;
    totals->collections += collections_of(observation);
    totals->seconds += observation->seconds;
    coverage_add(search, totals->target, observation);
    if (observation->failure_count == 0 &&
        observation->failed_processes > search->processes_failed_in_survey)
        doubt_hunt(search,
                   "%s failed under stress, but the command passed; see that no pipe or script "
                   "hides its status",
                   observation->failed_process);
}

/* False if a required pass could not be finished. */
static bool finish_planned(struct search *search, const struct planned_pass *pass,
                           struct observation *first_run)
{
    struct verdict *verdict = search->verdict;
    struct pass_totals totals = {.target = pass->target};
    if (!finish_pass(search, &pass->schedule, first_run, learn_from_pass, &totals))
        return !pass->is_required;

    APPEND(verdict->passes, verdict->pass_count,
           (struct pass){schedule_label(&pass->schedule), totals.seconds});
    /* A shard of a suite may have none of a thin pass's spots. */
    if (pass->is_required && totals.collections == 0 && !shards_tests(search))
        doubt_hunt(search, "%s ran no %s collection", pass->target->collector,
                   kind_names[pass->schedule.kind]);
    return true;
}

/* Makes the first runs of some passes side by side, and then finishes each in turn. */
static bool run_passes(struct search *search, const struct planned_pass *passes, size_t count)
{
    struct schedule *schedules = allocate(count, sizeof *schedules);
    struct observation *observations = allocate(count, sizeof *observations);
    for (size_t i = 0; i < count; i++)
        schedules[i] = without_left_out(search, &passes[i].schedule);

    char *label = schedule_label(schedules);
    search->progress.doing("pass %zu: %s", search->verdict->pass_count + 1, label);
    free(label);
    search->observer.observe(&search->observer, schedules, observations, count);

    bool is_complete = true;
    for (size_t i = 0; i < count; i++) {
        is_complete &= finish_planned(search, &passes[i], &observations[i]);
        free_lists(&schedules[i]);
    }
    free(observations);
    free(schedules);
    return is_complete;
}

/* Tests that reach the code under test are dealt first, so that each shard gets some. */
static void leave_tests_to_other_shards(struct search *search)
{
    struct spot_list dealt = {0};
    spots_mark(dealt);
    for (const struct target *target = search->targets;
         target < search->targets + search->target_count; target++)
        for (size_t i = 0; i < target->spot_count; i++) {
            const struct spot *spot = target->spots[i].spot;
            if (spot->test != NULL && site_is_under_test(spot->site, search->verdict->focus))
                spots_add_unmarked(&dealt, &spot->test->itself);
        }
    spots_join(&dealt, search->tests);

    spots_mark(search->left_out);
    for (size_t i = 0; i < dealt.count; i++)
        if (i % search->options->shards != search->options->shard)
            spots_add_unmarked(&search->left_out, dealt.items[i]);
    free(dealt.items);
}

/* A suite is dealt out by its tests, and any other command by its passes. */
static void take_new_passes(const struct search *search, struct queue *queue)
{
    for (; queue->dealt < queue->planned.count; queue->dealt++)
        if (has_tests(search) || queue->dealt % search->options->shards == search->options->shard)
            APPEND(queue->taken.items, queue->taken.count, queue->planned.items[queue->dealt]);
}

/* Every kind of every collector gets its first pass before any gets a later one. */
static void put_required_first(struct pass_list *passes)
{
    for (size_t i = 0, required = 0; i < passes->count; i++) {
        struct planned_pass pass = passes->items[i], *place = passes->items + required;
        if (!pass.is_required)
            continue;
        memmove(place + 1, place, (i - required++) * sizeof pass);
        *place = pass;
    }
}

static void announce(struct search *search, const struct queue *queue)
{
    struct forecast forecast = {search->verdict->test_count, queue->taken.count,
                                .run_seconds = search->survey_seconds,
                                .jobs = search->options->jobs};
    size_t shares = shards_tests(search) ? search->options->shards : 1;
    for (size_t i = 0; i < queue->taken.count; i++) {
        forecast.collections += queue->taken.items[i].collections / shares;
        forecast.collections_us += queue->taken.items[i].cost_us / shares;
    }
    if (forecast.passes > 0 && (forecast.tests > 0 || !shards_tests(search)))
        search->progress.forecast(&forecast);
    else if (queue->planned.count > 0)
        search->is_idle_shard = true;
}

/* Whether a suite's failures have taken all that the passes which are left were to cost. */
static bool is_spent(const struct search *search, const struct queue *queue)
{
    /* The plain run has no price, since nothing counts its allocations. */
    uint64_t collections_us = 0, runs_us = (search->full_runs - 1) * search->targets[0].run_cost_us;
    for (size_t i = 0; i < queue->taken.count; i++) {
        collections_us += queue->taken.items[i].cost_us;
        runs_us += queue->taken.items[i].target->run_cost_us;
    }
    if (collections_us < COLLECTIONS_ALLOWANCE_US)
        collections_us = COLLECTIONS_ALLOWANCE_US;
    return has_tests(search) && !search->options->fills_budget &&
           search->spent_us >
               runs_us + collections_us + search->verdict->finding_count * FINDING_ALLOWANCE_US;
}

/* How many passes to run next. After the required ones, a hunt that could collect nowhere stops. */
static size_t next_passes(struct search *search, struct queue *queue)
{
    size_t jobs = search->options->jobs;
    bool has_collected = search->verdict->collections > 0;
    while (search->options->fills_budget && has_collected &&
           queue->taken.count < queue->done + jobs) {
        plan_further_pass(queue->planners[queue->planned.count % search->target_count]);
        take_new_passes(search, queue);
    }
    size_t left = queue->taken.count - queue->done;
    if (left == 0 || (!queue->taken.items[queue->done].is_required &&
                      ((queue->done > 0 && !has_collected) || is_spent(search, queue))))
        return 0;
    return left < jobs ? left : jobs;
}

static void drop_plan(const struct search *search, struct queue *queue)
{
    for (size_t i = 0; i < queue->planned.count; i++)
        free(queue->planned.items[i].schedule.spots.items);
    for (size_t i = 0; queue->planners != NULL && i < search->target_count; i++)
        planner_free(queue->planners[i]);
    free(queue->planned.items);
    free(queue->taken.items);
    free(queue->planners);
    *queue = (struct queue){.done = queue->done};
}

static void make_plan(const struct search *search, struct queue *queue)
{
    drop_plan(search, queue);
    queue->planners = allocate(search->target_count + 1, sizeof(struct planner *));
    for (size_t i = 0; i < search->target_count; i++)
        queue->planners[i] = plan_passes(search, &search->targets[i], &queue->planned);
    put_required_first(&queue->planned);
    take_new_passes(search, queue);
    if (queue->done > queue->taken.count)
        queue->done = queue->taken.count;
}

bool run_queue(struct search *search)
{
    struct queue queue = {0};
    make_plan(search, &queue);
    if (shards_tests(search))
        leave_tests_to_other_shards(search);
    search->verdict->test_count = search->tests.count - search->left_out.count;
    announce(search, &queue);

    bool is_complete = true;
    for (size_t count; !is_over(search) && (count = next_passes(search, &queue)) > 0;) {
        size_t left_out = search->left_out.count;
        is_complete &= run_passes(search, queue.taken.items + queue.done, count);
        queue.done += count;
        /* The collections that were meant for a test which has gone are spent on the others. */
        if (search->left_out.count > left_out && queue.done < queue.taken.count)
            make_plan(search, &queue);
    }
    is_complete &= queue.done == queue.taken.count || !queue.taken.items[queue.done].is_required;
    drop_plan(search, &queue);
    return is_complete;
}
