/* One run under gdb, stopped at its first collection in whichever process makes it. */
#ifndef GCSTRESS_CLI_HUNT_RUN_DEBUGGER_H
#define GCSTRESS_CLI_HUNT_RUN_DEBUGGER_H

#include "cli/hunt/run/subject.h"

/* Returns how gdb ended, once the run's processes are gone too. `input` is a file for the command
 * to read, since the terminal is gdb's. */
struct ending debug(const struct subject *subject, const struct schedule *schedule,
                    const char *input);

#endif
