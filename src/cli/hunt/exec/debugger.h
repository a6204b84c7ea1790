/* One run, with gdb on whichever of its processes collects or crashes first. */
#ifndef GCSTRESS_CLI_HUNT_EXEC_DEBUGGER_H
#define GCSTRESS_CLI_HUNT_EXEC_DEBUGGER_H

#include "cli/hunt/exec/subject.h"

struct debugging {
    bool has_attached;
    struct ending ending; /* of gdb; or of the command, if no process called for gdb */
};

/* Returns once the run's processes are gone. `input` is a file for the command to read, since the
 * terminal is gdb's. With a schedule that verifies fully, gdb stops at the first proof or crash
 * instead of at a collection. */
struct debugging debug(const struct subject *subject, const struct schedule *schedule,
                       const char *input);

#endif
