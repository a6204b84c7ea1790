/* What a hunt is doing, on stderr: one line that changes on a terminal, and plain lines that stay
 * anywhere. A log is never left silent for long, since CI may take that for a hang. */
#ifndef GCSTRESS_CLI_HUNT_OUTPUT_PROGRESS_H
#define GCSTRESS_CLI_HUNT_OUTPUT_PROGRESS_H

#include "cli/hunt/model/verdict.h"

/* What is going on now. A terminal shows it at once, and a log only after a silence. */
PRINTF_LIKE(1) void progress_doing(const char *format, ...);

/* What has been learnt. A terminal keeps it too. */
PRINTF_LIKE(1) void progress_done(const char *format, ...);

void progress_forecast(const struct forecast *forecast);

/* Call it often while waiting. */
void progress_tick(void);

/* Erases the changing line, before anything else is printed. */
void progress_clear(void);

#endif
