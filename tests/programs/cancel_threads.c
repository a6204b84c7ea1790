/* Cancels threads that allocate. malloc is no cancellation point, so each gets past its loop. */
#include "check.h"
#include <pthread.h>

static void *body(void *survived)
{
    pthread_cancel(pthread_self());
    churn(MIB);
    *(int *)survived = 1;
    pthread_testcancel();
    return NULL;
}

int main(void)
{
    for (int round = 0; round < 20; round++) {
        pthread_t thread;
        void *result;
        int survived = 0;

        CHECK(pthread_create(&thread, NULL, body, &survived) == 0);
        churn(MIB);
        CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED && survived);
    }
    return ok();
}
