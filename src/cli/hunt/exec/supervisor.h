/* A supervisor is a process that stands over one run: it feeds it, takes its output, times it, and
 * ends whatever it leaves behind.
 *
 * It has a session of its own and hears of its parent's death, so a run is cleaned up even when
 * gcstress is killed. SIGTERM tells it to end the run early. */
#ifndef GCSTRESS_CLI_HUNT_EXEC_SUPERVISOR_H
#define GCSTRESS_CLI_HUNT_EXEC_SUPERVISOR_H

#include "cli/hunt/exec/capture.h"
#include "cli/hunt/exec/input.h"
#include "cli/hunt/output/echo.h"

#include <signal.h>

struct launch {
    char *const *command;
    char **environment;
    const char *folder;
    bool keeps_aslr;
    sigset_t signal_mask;
};

struct run_request {
    struct launch launch;
    const struct input *input;
    const char *journals; /* or NULL */
    double time_limit;    /* beyond what the journals show was spent on collections */
    enum echo_mode echo;  /* what of the run's output also goes to this process's own */
};

/* In memory that the supervisor shares with its parent. */
struct run_result {
    struct ending ending;
    double seconds;
    int start_error, input_error; /* values of errno */
    struct capture capture;
};

/* Returns the supervisor's pid. The result, which starts as all zero, is whole once it has exited.
 */
pid_t supervisor_start(const struct run_request *request, struct run_result *result);

/* Turns this process into the command, with no shell between. Returns errno if it cannot. */
int become_command(const struct launch *launch);

/* Whether this system lets a process turn off address randomisation. */
bool aslr_can_be_turned_off(void);

#endif
