/* What a hunt is doing, on stderr: one line that changes on a terminal, and plain lines that stay
 * anywhere else. */
#ifndef GCSTRESS_CLI_HUNT_EXEC_PROGRESS_H
#define GCSTRESS_CLI_HUNT_EXEC_PROGRESS_H

#include "cli/base/memory.h"

/* What is going on now. Only a terminal shows it. */
PRINTF_LIKE(1) void progress_doing(const char *format, ...);

/* What has been learnt. A terminal keeps it too. */
PRINTF_LIKE(1) void progress_done(const char *format, ...);

/* Redraws the changing line, with the time so far. */
void progress_tick(void);

/* Erases it, before anything else is printed. */
void progress_clear(void);

/* For "%zu site%s". */
static inline const char *plural(unsigned long long count)
{
    return count == 1 ? "" : "s";
}

#endif
