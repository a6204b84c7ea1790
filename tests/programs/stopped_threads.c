/* Stops its busy threads for good in a signal handler, as a crash reporter does, and then ends. */
#include "check.h"
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

static sem_t progress;

static void stay(int number)
{
    sem_post(&progress);
    for (;;)
        pause();
}

static void *body(void *unused)
{
    for (long i = 0;; i++) {
        free(malloc(500));
        if (i == 2000)
            sem_post(&progress);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;

    sem_init(&progress, 0, 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = stay}, NULL);
    CHECK(pthread_create(&thread, NULL, body, NULL) == 0);
    sem_wait(&progress);
    pthread_kill(thread, SIGUSR1);
    sem_wait(&progress);
    _exit(ok());
}
