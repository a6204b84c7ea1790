#include "cli/hunt/exec/ending.h"

#include "cli/base/memory.h"

#include <string.h>
#include <sys/wait.h>

struct ending ending_of(int wait_status)
{
    if (WIFSIGNALED(wait_status))
        return (struct ending){ENDED_BY_SIGNAL, WTERMSIG(wait_status)};
    int status = WEXITSTATUS(wait_status);
    return (struct ending){status == 0 ? ENDED_WELL : ENDED_BY_STATUS, status};
}

char *ending_label(struct ending ending)
{
    switch (ending.how) {
    case ENDED_WELL:
        return copy_of("passed");
    case ENDED_BY_STATUS:
        return formatted("exit status %d", ending.code);
    case ENDED_BY_SIGNAL:
        return sigabbrev_np(ending.code) != NULL ? formatted("SIG%s", sigabbrev_np(ending.code))
                                                 : formatted("signal %d", ending.code);
    case ENDED_BY_HANG:
        return copy_of("a hang");
    default:
        return copy_of("cut short");
    }
}
