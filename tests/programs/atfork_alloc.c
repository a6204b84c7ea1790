/* Forks with handlers that allocate. A library registered them early, so they run
   between the prepare and parent/child handlers of anything registered later. */
#include "check.h"
#include <sys/wait.h>

extern int early_fork_calls;

int main(void)
{
    pid_t child = fork();
    CHECK(child >= 0 && early_fork_calls == 2);
    churn(MIB);
    if (child == 0)
        exit(0);
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    return ok();
}
