/* For `gcstress replay --gdb`: the first of a run's processes to collect, to prove a fault or to
 * crash waits here until a debugger has attached. Without JOURNAL_DEBUGGER_VARIABLE, these do
 * nothing. */
#ifndef GCSTRESS_CORE_DEBUGGER_H
#define GCSTRESS_CORE_DEBUGGER_H

#include <stdbool.h>

/* `folder` is that of the run's journals. */
void debugger_start(const char *folder);

/* These keep errno. The second does not wait under --at-use. */
void debugger_await(void);
void debugger_await_at_collection(void);

/* Whether a debugger is to attach and this process has not yet waited for it. */
bool debugger_is_expected(void);

#endif
