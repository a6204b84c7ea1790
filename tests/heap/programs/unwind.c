/* Holds the library's stacks against libgcc's, through frames of every shape. It is linked to a
 * shared library made of the unwinder and capture.c. */
#include "../../programs/check.h"

#include <alloca.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

#include "platform/stack/stack.h"

#define NOINLINE __attribute__((noinline))

enum { DEPTH = 64 };

size_t capture(const void **frames, size_t depth);

static volatile int compared;

static bool is(const void *address, void *wanted)
{
    return address == wanted;
}

/* Twice, so that the second walk comes from the cache. */
static NOINLINE void compare(void)
{
    for (int round = 0; round < 2; round++) {
        void *expected[DEPTH];
        const void *frames[DEPTH];
        size_t count = (size_t)backtrace(expected, DEPTH);

        CHECK(count >= 3 && capture(frames, DEPTH) == count);
        CHECK(memcmp(frames + 1, expected + 1, (count - 1) * sizeof *frames) == 0);
        CHECK(capture(frames, 2) == 2 && frames[1] == expected[1]);
        CHECK(stack_find(is, expected[2], 3) == expected[2]);
        CHECK(stack_find(is, expected[2], 2) == NULL);
    }
    compared++;
}

static NOINLINE void with_alloca(size_t size)
{
    volatile char *bytes = alloca(size);

    bytes[0] = 1;
    compare();
    bytes[1] = bytes[0];
}

static NOINLINE void realigned(size_t size)
{
    _Alignas(128) volatile char aligned[128];
    volatile char *bytes = alloca(size);

    aligned[0] = bytes[0] = 1;
    with_alloca(size);
    bytes[1] = aligned[0];
}

static NOINLINE void huge_frame(void)
{
    volatile char bytes[1 << 20];

    bytes[0] = 1;
    with_alloca(100);
    bytes[1] = bytes[0];
}

static int order(const void *left, const void *right)
{
    compare();
    return *(const int *)left - *(const int *)right;
}

static void on_signal(int number)
{
    with_alloca((size_t)number);
}

static void *everything(void *unused)
{
    int numbers[] = {5, 3, 8, 1, 9, 2, 7};

    with_alloca(1000);
    realigned(77);
    huge_frame();
    qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, order);
    raise(SIGUSR1);
    return unused;
}

int main(void)
{
    pthread_t thread;

    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    everything(NULL);
    CHECK(pthread_create(&thread, NULL, everything, NULL) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(compared >= 20);
    return ok();
}
