/* Says "ready", then prints the number of each signal that it gets, until SIGTERM. */
#include <signal.h>
#include <stdio.h>

int main(void)
{
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGTSTP);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGTSTP, SIG_DFL); /* the runner of the tests may ignore it */
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    for (int number = 0; number != SIGTERM;)
        if (sigwait(&all, &number) == 0)
            printf("got %d\n", number);
    return 9;
}
