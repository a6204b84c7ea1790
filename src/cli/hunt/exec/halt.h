/* What stops a hunt early: a signal such as Ctrl-C, or the end of its budget.
 *
 * The signals are blocked and taken only here, so nothing runs in a handler. Once halted, no run
 * starts, and every loop falls through with the best that it has. */
#ifndef GCSTRESS_CLI_HUNT_EXEC_HALT_H
#define GCSTRESS_CLI_HUNT_EXEC_HALT_H

#include <signal.h>
#include <stdbool.h>

/* `budget` is in seconds, or NEVER. */
void halt_prepare(double budget);

bool halted(void);
bool halted_by_signal(void);

/* Sleeps for a moment, or until a child ends or a signal comes. */
void halt_pause(void);

/* Ctrl-C and its like are from now on meant for a debugger, and do not halt. */
void halt_leave_interrupts(void);

/* The mask that this process was started with, for its commands. */
sigset_t first_signal_mask(void);

/* If a signal came, cleans up and dies of it, as a shell expects. Otherwise returns. */
void halt_finish(void);

#endif
