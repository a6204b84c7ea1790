/* A wrapper is what a command does around its test runner, such as a build by tox or the checks of
 * R CMD check. Following up a failure takes dozens of runs, which need none of that again.
 *
 * So the command is started once and held where it would start the runner. The files and servers
 * that it has set up stay in place, and direct runs start the runner as it would have. */
#ifndef GCSTRESS_CLI_HUNT_EXEC_WRAPPER_H
#define GCSTRESS_CLI_HUNT_EXEC_WRAPPER_H

#include "cli/hunt/exec/held.h"
#include "cli/hunt/exec/subject.h"
#include "cli/read/tree.h"

/* Starts as all zero. */
struct wrapper {
    enum {
        WRAPPER_UNSEEN, /* no survey has shown a test yet */
        WRAPPER_UNTRIED,
        WRAPPER_SKIPPABLE, /* a direct run has shown a test */
        WRAPPER_NONE,      /* or none that can be skipped */
    } state;
    uint64_t runner;     /* the arguments_id of the program from which all tests descend */
    bool passes_signals; /* the command dies of the signal that ends the runner */

    /* While it is held: */
    struct supervised run;
    int connection;
    char *journals;
    char **environment; /* that the command was given */
    struct held_process process;
};

static inline bool wrapper_is_held(const struct wrapper *wrapper)
{
    return wrapper->process.program != NULL;
}

/* Finds the runner in the journals of a survey. */
void wrapper_survey(struct wrapper *wrapper, const struct tree *tree);

/* Returns whether it has just been started. If it cannot be held, it is never tried again. */
bool wrapper_hold(struct wrapper *wrapper, const struct subject *subject, double time_limit);

/* Fails the runner, and lets the wrapper clean up. It need not be held. */
void wrapper_release(struct wrapper *wrapper, double time_limit);

/* Turns a launch of the command into one of the held runner. */
void wrapper_skip(const struct wrapper *wrapper, struct launch *launch);

/* How the latest run ended the command, or would have if it was direct, so that its failures match
 * those of a replay. */
struct ending wrapper_ending(struct wrapper *wrapper, struct ending ending);

#endif
