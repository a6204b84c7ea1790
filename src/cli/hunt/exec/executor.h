/* The observer that really runs the command. It keeps the time limits, so that the search needs no
 * clock, and it fails if the command cannot start. */
#ifndef GCSTRESS_CLI_HUNT_EXEC_EXECUTOR_H
#define GCSTRESS_CLI_HUNT_EXEC_EXECUTOR_H

#include "cli/hunt/exec/subject.h"
#include "cli/hunt/exec/wrapper.h"
#include "cli/hunt/model/observation.h"
#include "cli/hunt/output/echo.h"

struct executor {
    struct observer observer; /* first, so that it leads back here */
    struct subject *subject;
    bool learns_time_limit; /* from the runs that pass, into the subject's */
    enum echo_mode echo;

    double slowest_plain, slowest_survey;
    bool has_seen_hang, has_lost_child;
    struct output usual; /* of the first run without the library */
    struct wrapper wrapper;
};

struct executor executor_for(struct subject *subject, bool learns_time_limit);

/* After the last run. */
void executor_close(struct executor *executor);

#endif
