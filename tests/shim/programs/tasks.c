/* Threads, tasks and gcstress_measure. */
#include "scenario.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <ucontext.h>

enum { FIBERS = 100, TURNS = 10, STACK_BYTES = 65536 };

static struct fiber {
    ucontext_t context, *carrier;
    struct gcstress_task *task;
    char stack[STACK_BYTES];
} fibers[FIBERS];

static pthread_barrier_t barrier;

static void take_turns(void *data)
{
    struct fiber *fiber = data;

    for (int turn = 0; turn < TURNS; turn++) {
        request(1000 + (fiber - fibers));
        swapcontext(&fiber->context, fiber->carrier);
    }
}

static void run_fiber(int index)
{
    struct gcstress_usage usage = gcstress_measure(take_turns, &fibers[index]);

    CHECK(usage.bytes == TURNS * (1000 + (uint64_t)index) && usage.allocations == TURNS);
    setcontext(fibers[index].carrier);
}

/* Each fiber moves to the other thread at every turn. */
static void *carry(void *side)
{
    ucontext_t carrier;

    for (int turn = 0; turn <= TURNS; turn++) {
        for (intptr_t i = (turn + (intptr_t)side) % 2; i < FIBERS; i += 2) {
            fibers[i].carrier = &carrier;
            gcstress_task_enter(fibers[i].task);
            swapcontext(&carrier, &fibers[i].context);
            gcstress_task_enter(NULL);
            request(7);
        }
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void migrating_fibers(void)
{
    for (int i = 0; i < FIBERS; i++) {
        char name[32];

        snprintf(name, sizeof name, "fiber %d", i);
        fibers[i].task = gcstress_task_new(name);
        getcontext(&fibers[i].context);
        fibers[i].context.uc_stack = (stack_t){.ss_sp = fibers[i].stack, .ss_size = STACK_BYTES};
        makecontext(&fibers[i].context, (void (*)(void))run_fiber, 1, i);
    }
    pthread_barrier_init(&barrier, NULL, 2);

    pthread_t other = start(carry, (void *)1);
    carry(NULL);
    join(other);
    for (int i = 0; i < FIBERS; i += 2)
        gcstress_task_free(fibers[i].task);
}

static pthread_key_t key;

static void request_late(void *value)
{
    request(5);
    if ((intptr_t)value > 1)
        pthread_setspecific(key, (char *)value - 1);
}

/* 20 bytes, of which 15 come in the rounds of its destructor. */
static void *live_briefly(void *unused)
{
    request(5);
    pthread_setspecific(key, (void *)3);
    return unused;
}

/* THREADS TASKS. Prints the clock and the peak of memory in KiB. */
static void short_lives(void)
{
    char line[64];

    pthread_key_create(&key, request_late);
    for (uint64_t i = 0; i < numbers[0]; i++)
        join(start(live_briefly, NULL));
    for (uint64_t i = 0; i < numbers[1]; i++) {
        snprintf(line, sizeof line, "task %lu", i);

        struct gcstress_task *task = gcstress_task_new(line);
        gcstress_task_enter(task);
        request(20);
        gcstress_task_free(task);
    }
    CHECK(write(1, line, sprintf(line, "%lu %ld\n", gcstress_bytes(), peak_kib())) > 0);
}

static void *rename_and_exit(void *unused)
{
    request(111);
    pthread_setname_np(pthread_self(), "first name");
    prctl(PR_SET_NAME, "exited");
    return unused;
}

static void *sleep_for_ever(void *unused)
{
    request(222);
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

/* SIGNAL, or 0 */
static void names(void)
{
    pthread_barrier_init(&barrier, NULL, 2);
    join(start(rename_and_exit, NULL));

    pthread_t sleeper = start(sleep_for_ever, NULL);
    pthread_barrier_wait(&barrier);
    pthread_setname_np(sleeper, "sleeping");
    prctl(PR_SET_NAME, "leading");
    raise((int)numbers[0]);
}

static atomic_int noise_level;

static void *make_noise(void *unused)
{
    while (noise_level != 2) {
        request(100);
        atomic_compare_exchange_strong(&noise_level, &(int){0}, 1);
    }
    return unused;
}

static void nothing(void *unused)
{
    (void)unused;
}

static void inner(void *unused)
{
    (void)unused;
    request(30);
    noise_level = 0;
    while (noise_level == 0)
        sched_yield();
    gcstress_account(12);
}

static void outer(void *inside)
{
    request(100);
    *(struct gcstress_usage *)inside = gcstress_measure(inner, NULL);
}

static void measure(void)
{
    struct gcstress_usage inside, usage = gcstress_measure(nothing, NULL);

    CHECK(usage.bytes == 0 && usage.allocations == 0 && usage.collections == 0);
    gcstress_set_factor(1);
    gcstress_set_callback(remember, NULL, NULL);

    pthread_t noise = start(make_noise, NULL);
    usage = gcstress_measure(outer, &inside);
    CHECK(inside.bytes == 42 && inside.allocations == 2 && inside.collections == 2);
    CHECK(usage.bytes == 142 && usage.allocations == 3 && usage.collections == 3);
    noise_level = 2;
    join(noise);
}

SCENARIOS(SCENARIO(migrating_fibers), SCENARIO(short_lives), SCENARIO(names), SCENARIO(measure))
