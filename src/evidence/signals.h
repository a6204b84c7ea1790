/* The signals of a crash, seen before the program's own handlers and without their noticing.
 *
 * The kernel's handler for each is the library's. What the program installs is kept here, is what
 * it is told when it asks, and runs with its own flags and mask. So a signal is a crash only when
 * it meets the default action, whether at once or because the program's handler raised it again. */
#ifndef GCSTRESS_EVIDENCE_SIGNALS_H
#define GCSTRESS_EVIDENCE_SIGNALS_H

#include "evidence/trace.h"
#include "platform/elf/module.h"

#include <signal.h>

void signals_start(void);
void signals_adopt(const struct module *module);
void signals_forked(void);

/* Whether an address lies in the library's handler, as a frame of a stack may. */
bool is_signal_handler(uintptr_t function);

/* trap.c has the rest. All but the first two run in the handler. */

/* The library itself ends the process for a fault that it has reported, so no crash is recorded. */
void crash_is_explained(void);

/* For a process that has outlived a fault, as under a test runner that catches signals. */
void traps_rearm(void);

/* Leaves the handler if the signal came from the library's own look at a damaged stack. */
void trap_recover(void);

/* Reports the fault if the signal is a use of a tag or of a guard page. */
void trap_examine(const siginfo_t *info, ucontext_t *context);

/* Records the stack of a signal that is about to end the process. */
void trap_crash(int number, const siginfo_t *info, ucontext_t *context);

#endif
