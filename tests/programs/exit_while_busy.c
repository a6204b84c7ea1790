/* Returns from main while detached threads are still allocating. */
#include "check.h"
#include <pthread.h>

extern void (*early_on_unload)(void);

static void *busy(void *arg)
{
    for (;;)
        churn(MIB);
    return arg;
}

static void linger(void)
{
    usleep(50000);
}

int main(void)
{
    for (int i = 0; i < 2; i++) {
        pthread_t t;
        CHECK(pthread_create(&t, NULL, busy, NULL) == 0 && pthread_detach(t) == 0);
    }
    early_on_unload = linger;
    usleep(20000);
    return ok();
}
