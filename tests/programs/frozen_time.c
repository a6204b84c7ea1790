/* Replaces clock_gettime by one that stands still, as tests of time do, under two busy threads. */
#include "check.h"
#include <pthread.h>
#include <time.h>

int clock_gettime(clockid_t which, struct timespec *now)
{
    *now = (struct timespec){.tv_sec = 1000};
    return 0;
}

static void *body(void *unused)
{
    for (int i = 0; i < 100000; i++)
        free(malloc(100));
    return unused;
}

int main(void)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, body, NULL) == 0);
    body(NULL);
    CHECK(pthread_join(thread, NULL) == 0);
    return ok();
}
