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
#include <sys/resource.h>

struct launch {
    char *const *command;
    char **environment;
    const char *folder;
    bool keeps_aslr;
    sigset_t signal_mask;
    const char *program;         /* or NULL for the command's first word */
    const struct rlimit *limits; /* one for each resource, or NULL for this process's */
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

struct supervised {
    pid_t supervisor;          /* 0 once it has exited */
    struct run_result *result; /* whole from then on */
};

struct supervised supervisor_start(const struct run_request *request);
bool supervised_has_ended(struct supervised *run);

/* Stops the run if it is still going, and frees its result. */
void supervised_end(struct supervised *run);

/* Turns this process into the command, with no shell between. Returns errno if it cannot. */
int become_command(const struct launch *launch);

/* Whether this system lets a process turn off address randomisation. */
bool aslr_can_be_turned_off(void);

#endif
