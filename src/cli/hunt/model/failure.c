#include "cli/hunt/model/failure.h"

#include <string.h>
#include <sys/wait.h>

const char *const evidence_names[] = {
    [EVIDENCE_RESULT] = "result",
    [EVIDENCE_POISON] = "poison",
    [EVIDENCE_CRASH] = "crash",
    [EVIDENCE_PROOF] = "proof",
};

bool same_failure(const struct failure *one, const struct failure *other)
{
    if (one->test != other->test)
        return false;
    if (one->evidence == EVIDENCE_PROOF || other->evidence == EVIDENCE_PROOF)
        return one->evidence == other->evidence &&
               strcmp(one->diagnosis->class_name, other->diagnosis->class_name) == 0;
    /* A wrapper such as make ends with one status for a crash and for a wrong result. */
    return same_ending(one->ending, other->ending) &&
           (one->evidence == EVIDENCE_CRASH) == (other->evidence == EVIDENCE_CRASH);
}

struct failure failure_copy(const struct failure *failure)
{
    struct failure copy = *failure;
    copy.message = failure->message != NULL ? copy_of(failure->message) : NULL;
    return copy;
}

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
        if (ending.code == 0)
            return copy_of("a crash");
        return sigabbrev_np(ending.code) != NULL ? formatted("SIG%s", sigabbrev_np(ending.code))
                                                 : formatted("signal %d", ending.code);
    case ENDED_BY_HANG:
        return copy_of("a hang");
    case ENDED_BY_ASSERTION:
        return copy_of("a failed test");
    case ENDED_BY_FAULT:
        return copy_of("a proved fault");
    default:
        return copy_of("cut short");
    }
}
