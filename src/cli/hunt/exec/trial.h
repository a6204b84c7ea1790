/* A trial: one run of the subject under a schedule, and what came of it. */
#ifndef GCSTRESS_CLI_HUNT_EXEC_TRIAL_H
#define GCSTRESS_CLI_HUNT_EXEC_TRIAL_H

#include "cli/hunt/exec/ending.h"
#include "cli/hunt/exec/output.h"
#include "cli/hunt/exec/subject.h"

/* Starts as all zero but for the first two fields, and owns all but the schedule's sites. */
struct trial {
    struct schedule schedule;
    bool echoes; /* the user sees the output as it comes */

    struct ending ending; /* ENDED_UNKNOWN if it was halted, or was not needed */
    double seconds;
    struct output output;
    struct tree tree; /* with the last event of each process */
    struct site_list visited, collected;
    uint64_t collections; /* those that count as stress */
};

enum trials_until { UNTIL_ALL_END, UNTIL_ONE_FAILS };

/* Runs trials in order, as many at once as the subject has jobs. With UNTIL_ONE_FAILS, a failure
 * cuts short those after it and never those before, so the first to fail does not depend on the
 * number of jobs. Fails if the command cannot start. */
void trials_run(const struct subject *subject, struct trial *trials, size_t count,
                enum trials_until until);

struct trial trial_run(const struct subject *subject, struct schedule schedule);

/* Leaves it as it was before it ran. */
void trial_free(struct trial *trial);

/* Frees `kept`, and moves a trial into it. */
void trial_keep(struct trial *kept, struct trial *trial);

/* The site of the last collection in any process that died, or NULL. */
const struct known_site *trial_last_site(const struct trial *trial);

/* The process in which the checked heap recorded a fault, or NULL. */
const struct process *trial_fault(const struct trial *trial);

#endif
