/* With one thread, forks from a signal handler that may have interrupted malloc. The child returns
 * into it. Only glibc's allocator allows that. */
#include "check.h"
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

static volatile sig_atomic_t forks, in_child;

static void interrupt_soon(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300}, NULL);
}

static void on_alarm(int number)
{
    int saved = errno, status;
    pid_t child = fork();

    in_child = child == 0;
    if (!in_child) {
        CHECK(waitpid(child, &status, 0) == child && status == 0);
        if (++forks < 200)
            interrupt_soon();
    }
    errno = saved;
}

int main(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    interrupt_soon();
    while (forks < 200 && !in_child)
        free(malloc(500));
    if (in_child)
        churn(20000);
    return in_child ? 0 : ok();
}
