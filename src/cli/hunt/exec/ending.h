/* How a run ended. Two runs are the same failure only if their endings are equal. */
#ifndef GCSTRESS_CLI_HUNT_EXEC_ENDING_H
#define GCSTRESS_CLI_HUNT_EXEC_ENDING_H

#include <stdbool.h>

enum how {
    ENDED_UNKNOWN, /* it never ran, or was cut short: this says nothing about the command */
    ENDED_WELL,
    ENDED_BY_STATUS,
    ENDED_BY_SIGNAL,
    ENDED_BY_HANG,
};

struct ending {
    enum how how;
    int code; /* the status or the signal */
};

struct tally {
    unsigned failed, runs;
};

static inline bool is_failure(struct ending ending)
{
    return ending.how > ENDED_WELL;
}

static inline bool same_ending(struct ending one, struct ending other)
{
    return one.how == other.how && one.code == other.code;
}

struct ending ending_of(int wait_status);

/* "passed", "exit status 1", "SIGSEGV" or "a hang". The caller frees it. */
char *ending_label(struct ending ending);

#endif
