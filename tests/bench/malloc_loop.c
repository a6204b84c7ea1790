/* Usage: malloc_loop BUSY IDLE PAIRS
 * BUSY threads share PAIRS calls of malloc and free, of 16 to 256 bytes, beside IDLE threads that
 * allocate once and sleep. Prints the nanoseconds that a pair takes on one of two cores. */
#include "timing.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LIVE = 64, THREAD_LIMIT = 4096, CORES = 2 };

static pthread_barrier_t ready;
static long pairs_each;
static atomic_int asleep;
static atomic_flag started = ATOMIC_FLAG_INIT;
static double started_ns;

static void churn(long pairs)
{
    void *volatile live[LIVE] = {0};
    uint32_t random = 1;

    for (long i = 0; i < pairs; i++) {
        random = random * 1664525 + 1013904223;
        free(live[i % LIVE]);
        live[i % LIVE] = malloc(16 + (random >> 16) % 241);
    }
    for (int i = 0; i < LIVE; i++)
        free(live[i]);
}

static void *busy(void *unused)
{
    churn(LIVE);
    pthread_barrier_wait(&ready);
    if (!atomic_flag_test_and_set(&started))
        started_ns = now_ns();
    churn(pairs_each);
    return unused;
}

static void *idle(void *unused)
{
    churn(1);
    asleep++;
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    static pthread_t threads[THREAD_LIMIT];

    if (argc != 4)
        return 2;

    int workers = atoi(argv[1]), all = workers + atoi(argv[2]);
    if (workers < 1 || all > THREAD_LIMIT)
        return 2;
    pairs_each = atol(argv[3]) / workers;
    pthread_barrier_init(&ready, NULL, workers);
    /* The main thread is the first worker, so that one worker is a process with no threads. */
    for (int i = all - 1; i > 0; i--)
        if (pthread_create(&threads[i], NULL, i < workers ? busy : idle, NULL) != 0)
            return 1;
    while (asleep < all - workers)
        usleep(1000);
    busy(NULL);
    for (int i = 1; i < workers; i++)
        pthread_join(threads[i], NULL);
    printf("%.3f\n", (now_ns() - started_ns) / (double)(pairs_each * workers) *
                         (workers < CORES ? workers : CORES));
    return 0;
}
