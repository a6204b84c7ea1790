#include "cli/hunt/search/inquiry.h"

static bool may_run(struct reducer *reducer)
{
    if (reducer->is_needed)
        return true;
    reducer->was_cut |= !may_run_again(reducer->inquiry);
    return !reducer->was_cut;
}

static bool must_stop(const struct reducer *reducer)
{
    return reducer->inquiry->search->is_halted || reducer->tries >= TRIES_LIMIT || reducer->was_cut;
}

/* A spot that the run never reached is not needed. One with no site only keeps its test running. */
static struct spot_list spots_reached(struct spot_list spots, const struct observation *run)
{
    struct spot_list collected = collected_spots(run), reached = {0};
    spots_mark(collected);
    for (size_t i = 0; i < spots.count; i++)
        if (spots.items[i]->site == NULL || spot_is_marked(spots.items[i]))
            APPEND(reached.items, reached.count, spots.items[i]);
    free(collected.items);
    return reached;
}

static void note_other(struct reducer *reducer, const struct schedule *schedule,
                       const struct observation *run)
{
    const struct failure *failure = failure_in(run, reducer->finding->failure.test);
    struct finding *other = reducer->other;
    if (other == NULL || failure == NULL || reducer->inquiry->baseline->failure_count > 0)
        return;
    struct spot_list reached = spots_reached(schedule->spots, run);
    if (reached.count > 0 &&
        (!is_failure(other->failure.ending) || reached.count < other->schedule.spots.count))
        finding_take(other, schedule, reached, run, failure);
    free(reached.items);
}

static enum judgement add_run(const struct reducer *reducer, struct sequential_test *test,
                              bool failed)
{
    enum judgement judgement = sequential_test_add(test, failed);
    if (reducer->streak == 0)
        return judgement;
    return !failed ? INNOCENT : test->tally.runs < reducer->streak ? UNDECIDED : GUILTY;
}

/* Repeats a schedule that has run once until it is judged, and adopts it if it is guilty. */
static bool judge(struct reducer *reducer, const struct schedule *schedule, struct observation *run)
{
    struct finding *finding = reducer->finding;
    struct tally plain = plain_tally(reducer->inquiry);
    struct sequential_test test = sequential_test_of(reducer->rate, plain, UNSEEN_RATE);
    const struct failure *failure;
    reducer->tries++;
    for (;;) {
        failure = failure_like(run, &finding->failure);
        enum judgement judgement = add_run(reducer, &test, failure != NULL);
        if (judgement == GUILTY)
            break;
        if (failure == NULL)
            note_other(reducer, schedule, run);
        if (judgement == INNOCENT || was_halted(run) || !may_run(reducer))
            return false;
        observation_free(run);
        *run = observe(&reducer->inquiry->search->observer, schedule);
    }

    /* A run that may have failed by chance says nothing of the spots that it did not reach. */
    struct spot_list spots =
        plain.failed > 0 ? spots_copy(schedule->spots) : spots_reached(schedule->spots, run);
    finding_take(finding, schedule, spots, run, failure);
    finding->tally = test.tally;
    reducer->adopted++;
    free(spots.items);
    return true;
}

/* Runs candidates side by side and adopts the first that is guilty. Returns its place, or `count`.
 * Frees their spots. */
static size_t adopt_first(struct reducer *reducer, struct schedule *candidates, size_t count)
{
    struct observer *observer = &reducer->inquiry->search->observer;
    struct observation *runs = allocate(count, sizeof *runs);
    size_t size = distinct_sites(candidates[0].spots), first = 0;
    if (may_run(reducer)) {
        reducer->inquiry->search->progress.doing("reducing: trying %zu site%s", size, plural(size));
        observer->observe(observer, candidates, runs, count);
    } else {
        first = count;
    }
    while (first < count && !judge(reducer, &candidates[first], &runs[first]))
        first++;
    for (size_t i = 0; i < count; i++) {
        free(candidates[i].spots.items);
        observation_free(&runs[i]);
    }
    free(runs);
    return first;
}

static struct schedule at_spots(const struct reducer *reducer, struct spot_list spots)
{
    struct schedule schedule = reducer->finding->schedule;
    schedule.spots = spots;
    return schedule;
}

bool reduce_to(struct reducer *reducer, struct schedule schedule)
{
    schedule.spots = spots_copy(schedule.spots);
    return adopt_first(reducer, &schedule, 1) == 0;
}

bool reduce_to_spots(struct reducer *reducer, struct spot_list spots)
{
    struct schedule schedule = at_spots(reducer, spots);
    return adopt_first(reducer, &schedule, 1) == 0;
}

static size_t chunk_start(size_t end, size_t chunk)
{
    return (end - 1) / chunk * chunk;
}

/* Tries without each chunk, the latest first, and never without all. True if any went. */
static bool sweep(struct reducer *reducer, size_t chunk)
{
    const struct spot_list *spots = &reducer->finding->schedule.spots;
    size_t jobs = reducer->inquiry->search->options->jobs, before = spots->count;
    struct schedule *candidates = allocate(jobs, sizeof *candidates);

    for (size_t end = spots->count; end > 0 && spots->count > chunk && !must_stop(reducer);) {
        size_t count = 0;
        for (size_t until = end; until > 0 && count < jobs; until = chunk_start(until, chunk))
            candidates[count++] =
                at_spots(reducer, spots_without(*spots, chunk_start(until, chunk), until));
        size_t first = adopt_first(reducer, candidates, count);
        for (size_t i = 0; i <= first && i < count; i++)
            end = chunk_start(end, chunk);
        if (end > spots->count)
            end = spots->count;
    }
    free(candidates);
    return spots->count < before;
}

/* One spot may do alone although no other can be taken from the whole. */
static void try_singles(struct reducer *reducer)
{
    const struct spot_list *spots = &reducer->finding->schedule.spots;
    for (size_t i = 0; spots->count > 2 && spots->count <= SINGLES_LIMIT && i < spots->count; i++)
        if (must_stop(reducer) ||
            reduce_to_spots(reducer, spots_copy((struct spot_list){spots->items + i, 1})))
            return;
}

void reduce_by_half(struct reducer *reducer)
{
    sweep(reducer, (reducer->finding->schedule.spots.count + 1) / 2);
}

void reduce(struct reducer *reducer)
{
    const struct spot_list *spots = &reducer->finding->schedule.spots;
    for (size_t chunk = spots->count; chunk > 2;) {
        chunk = ((chunk < spots->count ? chunk : spots->count) + 1) / 2;
        if (chunk > 1)
            sweep(reducer, chunk);
    }
    while (sweep(reducer, 1))
        continue;
    try_singles(reducer);
    reducer->finding->is_reduced = spots->count <= 1 || !must_stop(reducer);
}
