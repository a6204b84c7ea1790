/* One thread blocks all signals and sleeps while another allocates. It expects an
   unbroken sleep, no signals but its own, and no child processes. */
#include "check.h"
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

static void *body(void *arg)
{
    churn(16 * MIB);
    return arg;
}

int main(void)
{
    sigset_t all;
    pthread_t t;
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
    CHECK(pthread_create(&t, NULL, body, NULL) == 0);
    CHECK(usleep(50000) == 0);
    pthread_join(t, NULL);
    CHECK(kill(getpid(), SIGUSR1) == 0);
    struct timespec now = {0, 0};
    CHECK(sigtimedwait(&all, NULL, &now) == SIGUSR1);
    CHECK(sigtimedwait(&all, NULL, &now) == -1 && errno == EAGAIN);
    CHECK(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
    return ok();
}
