/* Allocates on a thread with the smallest permitted stack, 4 KiB of it in use. */
#include "check.h"
#include <limits.h>
#include <pthread.h>

static void *body(void *arg)
{
    volatile char frame[4096];
    frame[0] = frame[4095] = 1;
    churn(8 * MIB);
    return frame[0] ? arg : NULL;
}

int main(void)
{
    pthread_attr_t attr;
    pthread_t t;
    pthread_attr_init(&attr);
    CHECK(pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&t, &attr, body, NULL) == 0);
    pthread_join(t, NULL);
    return ok();
}
