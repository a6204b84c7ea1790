/* The callback: its swap, its stop and its deferred form. */
#include "scenario.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>

static struct state {
    gcstress_collect_fn *owner;
    atomic_int running, stops;
} * states;

static atomic_long calls;
static atomic_bool done;

static void run_as(gcstress_collect_fn *self, struct state *state)
{
    state->running++;
    CHECK(state->owner == self && state->stops == 0);
    calls++;
    state->running--;
}

static void even(const struct gcstress_event *event, void *data)
{
    (void)event;
    run_as(even, data);
}

static void odd(const struct gcstress_event *event, void *data)
{
    (void)event;
    run_as(odd, data);
}

static void stop(void *data)
{
    struct state *state = data;

    CHECK(state->running == 0 && ++state->stops == 1);
}

static void *allocate_until_done(void *unused)
{
    while (!done)
        request(24);
    return unused;
}

/* SWAPS */
static void swaps(void)
{
    pthread_t threads[3];

    states = calloc(numbers[0], sizeof *states);
    gcstress_set_factor(64);
    for (int i = 0; i < 3; i++)
        threads[i] = start(allocate_until_done, NULL);
    for (uint64_t i = 0; i < numbers[0]; i++) {
        states[i].owner = i % 2 ? odd : even;
        CHECK(gcstress_set_callback(states[i].owner, stop, &states[i]) == 0);
        CHECK(i == 0 || states[i - 1].stops == 1);
        /* Even on one core, some of the swaps must meet running threads. */
        for (long seen = calls; i % 5000 == 0 && calls == seen;)
            sched_yield();
    }
    gcstress_set_callback(NULL, NULL, NULL);
    CHECK(states[numbers[0] - 1].stops == 1);
    done = true;
    for (int i = 0; i < 3; i++)
        join(threads[i]);
}

static struct state first, second = {.owner = even};

static void stop_and_swap(void *data)
{
    stop(data);
    gcstress_set_callback(remember, NULL, NULL);
}

static void swap_inside(const struct gcstress_event *event, void *data)
{
    (void)event, (void)data;
    gcstress_set_callback(even, stop, &second);
    CHECK(first.stops == 0);
}

static void from_inside(void)
{
    gcstress_set_factor(1);
    gcstress_set_callback(swap_inside, stop_and_swap, &first);
    request(1);
    CHECK(first.stops == 1 && second.stops == 1 && events == 0);
    request(1);
    CHECK(events == 1);
}

static sem_t entered, leave;
static __thread bool lingers;

static void linger(const struct gcstress_event *event, void *data)
{
    (void)event, (void)data;
    if (!lingers)
        return;
    first.running++;
    sem_post(&entered);
    sem_wait(&leave);
    first.running--;
}

static void *request_and_linger(void *unused)
{
    lingers = true;
    request(1);
    lingers = false;
    return unused;
}

static pthread_t start_lingering(void)
{
    sem_init(&entered, 0, 0);
    sem_init(&leave, 0, 0);
    gcstress_set_factor(1);
    gcstress_set_callback(linger, stop, &first);

    pthread_t thread = start(request_and_linger, NULL);
    sem_wait(&entered);
    return thread;
}

static void *release_once_swapped(void *unused)
{
    while (events == 0)
        request(1);
    CHECK(first.stops == 0);
    sem_post(&leave);
    return unused;
}

static void waits(void)
{
    pthread_t lingering = start_lingering(), releasing = start(release_once_swapped, NULL);

    gcstress_set_callback(remember, NULL, NULL);
    CHECK(first.stops == 1);
    join(lingering);
    join(releasing);
}

static void forked(void)
{
    pthread_t lingering = start_lingering();
    pid_t child = fork();

    if (child == 0) {
        first.running = 0;
        gcstress_set_callback(NULL, NULL, NULL);
        _exit(first.stops != 1);
    }
    await_success(child);
    sem_post(&leave);
    join(lingering);
}

static void allocate_inside(const struct gcstress_event *event, void *data)
{
    remember(event, data);
    free(realloc(calloc(10, 100), 5000));
    gcstress_account(100);
    CHECK(gcstress_bytes() == event->clock && write(1, "", 0) == 0);
    errno = EILSEQ;
}

static void fail_if_stopped(void *data)
{
    CHECK(!data);
}

static void *request_while_cancelled(void *unused)
{
    pthread_cancel(pthread_self());

    uint64_t before = events;
    request(1);
    done = events == before + 1;
    return unused;
}

static void invisible(void)
{
    gcstress_set_factor(1);
    gcstress_set_callback(allocate_inside, fail_if_stopped, &first);
    errno = EDOM;
    request(10);
    CHECK(events == 1 && errno == EDOM);
    join(start(request_while_cancelled, NULL));
    CHECK(done);
}

static void deferred(void)
{
    uint64_t clock = align_clock(100);

    gcstress_set_deferred_callback(remember, NULL, NULL);
    request(250);
    request(60);
    gcstress_pause();
    gcstress_account(0);
    gcstress_resume();
    CHECK(events == 0);
    gcstress_account(0);
    CHECK(events == 1 && last_event.crossed == 3 && last_event.clock == clock + 310);
    gcstress_account(89);
    CHECK(events == 1);
    gcstress_account_at(1, "script", 1);
    CHECK(events == 2 && last_event.crossed == 1);

    request(100);
    gcstress_set_callback(remember, NULL, NULL);
    request(100);
    CHECK(events == 3 && last_event.crossed == 2);
}

SCENARIOS(SCENARIO(swaps), SCENARIO(from_inside), SCENARIO(waits), SCENARIO(forked),
          SCENARIO(invisible), SCENARIO(deferred))
