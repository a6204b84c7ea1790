/* The eight rules of the clock. */
#include "scenario.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { MULTIPLE_LIMIT = 1 << 25 };

static uint64_t factor, first_multiple;
static _Atomic unsigned char claims[MULTIPLE_LIMIT];
static pthread_barrier_t barrier;

static void claim(const struct gcstress_event *event, void *data)
{
    uint64_t last = event->clock / factor, before = (event->clock - event->size) / factor;

    (void)data;
    CHECK(event->crossed == last - before && last - first_multiple < MULTIPLE_LIMIT);
    for (uint64_t multiple = before + 1; multiple <= last; multiple++)
        claims[multiple - first_multiple]++;
}

static void *request_at_random(void *sum)
{
    uint32_t random = (uint32_t) * (uint64_t *)sum;
    uint64_t bytes = 0, share = (factor < 4096 ? 1 << 22 : 1 << 27) / numbers[0];

    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    while (bytes < share) {
        random = random * 1664525 + 1013904223;

        size_t size = (random >> 16) % (random % 512 == 0 ? 20000 : 200);
        request(size);
        bytes += size;
    }
    *(uint64_t *)sum = bytes;
    return NULL;
}

/* THREADS FACTOR */
static void cover(void)
{
    pthread_t threads[64];
    uint64_t sums[64], count = numbers[0];

    pthread_barrier_init(&barrier, NULL, count + 1);
    for (uint64_t i = 0; i < count; i++) {
        sums[i] = i;
        threads[i] = start(request_at_random, &sums[i]);
    }
    pthread_barrier_wait(&barrier);

    uint64_t clock = align_clock(factor = numbers[1]);
    first_multiple = clock / factor;
    gcstress_set_callback(claim, NULL, NULL);
    pthread_barrier_wait(&barrier);
    for (uint64_t i = 0; i < count; i++) {
        join(threads[i]);
        clock += sums[i];
    }
    CHECK(gcstress_bytes() == clock && claims[0] == 0);
    for (uint64_t multiple = 1; multiple <= clock / factor - first_multiple; multiple++)
        CHECK(claims[multiple] == 1);
    CHECK(claims[clock / factor - first_multiple + 1] == 0);
}

/* The filter is this program's own, as in a sandbox that it enters after start-up. */
static void cover_without_membarrier(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
    cover();
}

static sem_t turns[2];
static uint64_t expected_clock;

static void *take_turns(void *side)
{
    for (int round = 0; round < 3000; round++) {
        uint64_t before = events;

        sem_wait(&turns[(intptr_t)side]);
        request(8);
        expected_clock += 8;
        CHECK(events - before == (expected_clock % factor == 0));
        CHECK(events == before || (last_event.clock == expected_clock && last_event.size == 8));
        sem_post(&turns[!side]);
    }
    return NULL;
}

/* FACTOR */
static void alternate(void)
{
    sem_init(&turns[0], 0, 0);
    sem_init(&turns[1], 0, 0);

    pthread_t other = start(take_turns, (void *)1);
    expected_clock = align_clock(factor = numbers[0]);
    gcstress_set_callback(remember, NULL, NULL);
    sem_post(&turns[0]);
    take_turns(NULL);
    join(other);
}

static void *request_and_sleep(void *unused)
{
    pthread_barrier_wait(&barrier);
    request(8);
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

static void expect_point_after(uint64_t bytes)
{
    uint64_t before = events;

    for (; bytes > 8; bytes -= 8)
        request(8);
    CHECK(events == before);
    request(8);
    CHECK(events == before + 1 && last_event.crossed == 1 && last_event.clock % MIB == 0);
}

/* Starts a thread that takes a lease 8 bytes past a multiple. */
static pthread_t start_sleeper(void)
{
    pthread_barrier_init(&barrier, NULL, 2);

    pthread_t thread = start(request_and_sleep, NULL);
    align_clock(MIB);
    gcstress_set_callback(remember, NULL, NULL);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return thread;
}

static void sleeper(void)
{
    start_sleeper();
    expect_point_after(MIB - 8);
}

static void cancelled(void)
{
    pthread_t thread = start_sleeper();

    /* Cancelling loads the unwinder, which allocates. */
    pthread_cancel(thread);
    join(thread);
    gcstress_account(8 - gcstress_bytes() % 8);
    expect_point_after(MIB - gcstress_bytes() % MIB);
}

/* BARE: whether to fork without the handlers. */
static void forked(void)
{
    start_sleeper();
    request(1000);

    pid_t child = numbers[0] ? _Fork() : fork();
    if (child == 0) {
        request(8);
        CHECK(gcstress_bytes() == 8);
        expect_point_after(MIB - 8);
        _exit(0);
    }
    await_success(child);
    expect_point_after(MIB - 1008);
}

static void huge(void)
{
    uint64_t clock = align_clock(4096);

    gcstress_set_callback(remember, NULL, NULL);
    request(((size_t)1 << 30) + 4095);
    CHECK(events == 1 && last_event.crossed == 1 << 18 && last_event.size == (1 << 30) + 4095);
    request(1);
    CHECK(events == 2 && last_event.clock == clock + (1 << 30) + 4096);

    volatile size_t limit = (size_t)1 << 47;
    request(limit);
    free(calloc(limit, limit));
    gcstress_account(SIZE_MAX);
    CHECK(events == 2 && gcstress_bytes() == last_event.clock);
    for (int i = 0; i < 140000; i++)
        gcstress_account(limit - 1);
    request(100);
    CHECK(gcstress_bytes() == UINT64_MAX);
}

static void paused(void)
{
    align_clock(100);
    gcstress_set_callback(remember, NULL, NULL);
    gcstress_resume();
    gcstress_pause();
    gcstress_pause();
    request(250);
    gcstress_resume();
    request(100);
    gcstress_resume();
    request(49);
    CHECK(events == 0);
    request(1);
    CHECK(events == 1 && last_event.crossed == 4 && last_event.size == 1);
}

static void new_factor(void)
{
    uint64_t clock = align_clock(3000);

    gcstress_set_callback(remember, NULL, NULL);
    request(10);
    gcstress_set_factor(0);
    request(6000);
    gcstress_set_factor(1000);
    request(989);
    CHECK(events == 0);
    request(1);
    CHECK(events == 1 && last_event.crossed == 1 && last_event.clock == clock + 7000);
}

/* Prints the clock of each event, for 1,000 requests of 100 bytes. */
static void print_clock(const struct gcstress_event *event, void *data)
{
    char line[32];

    (void)data;
    CHECK(event->crossed == 1);
    CHECK(write(1, line, snprintf(line, sizeof line, "%lu\n", event->clock)) > 0);
}

static void listed(void)
{
    CHECK(gcstress_bytes() == 0);
    gcstress_set_callback(print_clock, NULL, NULL);
    for (int i = 0; i < 1000; i++)
        request(100);
}

SCENARIOS(SCENARIO(cover), SCENARIO(cover_without_membarrier), SCENARIO(alternate),
          SCENARIO(sleeper), SCENARIO(cancelled), SCENARIO(forked), SCENARIO(huge),
          SCENARIO(paused), SCENARIO(new_factor), SCENARIO(listed))
