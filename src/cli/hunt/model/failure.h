/* A failure is told by its test and by how it ended, so that one is never taken for another. */
#ifndef GCSTRESS_CLI_HUNT_MODEL_FAILURE_H
#define GCSTRESS_CLI_HUNT_MODEL_FAILURE_H

#include "cli/hunt/model/diagnosis.h"
#include "cli/hunt/model/sites.h"

enum how {
    ENDED_UNKNOWN, /* it never ran, or was cut short: this says nothing about the command */
    ENDED_WELL,
    ENDED_BY_STATUS,
    ENDED_BY_SIGNAL,
    ENDED_BY_HANG,
    ENDED_BY_ASSERTION, /* a test failed, and its runner went on */
    ENDED_BY_FAULT,     /* it passed, but a verifier or the checked heap proved a fault */
};

struct ending {
    enum how how;
    int code; /* the status or the signal; 0 for a signal that is not known */
};

/* Why a failure is taken for a bug, the weakest first. */
enum evidence { EVIDENCE_RESULT, EVIDENCE_POISON, EVIDENCE_CRASH, EVIDENCE_PROOF };

struct failure {
    struct known_test *test; /* NULL outside any test, as in a command with no known runner */
    struct ending ending;
    enum evidence evidence;
    bool may_be_deliberate;            /* a crash by which a program may end a failed check */
    bool reached_native;               /* it ran an extension, or a program of the user's */
    unsigned traits;                   /* the journal_traits of its test */
    const struct diagnosis *diagnosis; /* or NULL */
    const struct code *program;        /* whose process failed, or NULL */
    struct spot *likely_spot; /* that a proof names, or the last of a process that died; or NULL */
    char *message;            /* of the assertion, or NULL; owned */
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

bool same_failure(const struct failure *one, const struct failure *other);

/* With a message of its own. */
struct failure failure_copy(const struct failure *failure);

struct ending ending_of(int wait_status);

/* "passed", "exit status 1", "SIGSEGV" or "a hang". The caller frees it. */
char *ending_label(struct ending ending);

extern const char *const evidence_names[];

#endif
