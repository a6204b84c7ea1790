/* Which collector this process runs: STRESS_CALLBACK's function, the one that STRESS_COLLECTOR
 * names, or under auto the first runtime to appear, and purge until one does.
 * Everything here runs uncounted. */
#ifndef GCSTRESS_COLLECTORS_SELECTION_H
#define GCSTRESS_COLLECTORS_SELECTION_H

#include <stdbool.h>

#include "gcstress.h"
#include "platform/text.h"

/* "auto", then the rows of collectors.def, then NULL. */
extern const char *const collector_names[];

/* Inside the first request, so that the checked heap sees every block. */
void selection_start(void);

/* Once libc can load libraries. False, with a line for the user, if the callback's cannot be. */
bool selection_arm(struct text *error);

/* Whether a module that arrives could still matter. */
bool selection_needs_modules(void);

/* Under the loader's lock, for the modules after the first `known`. */
void selection_scan_modules(size_t known);

void selection_forked(void);
void selection_finish(void);
void selection_before_raw_exit(void);
bool selection_needs_raw_exit(void);

/* Whether a runtime was asked for by name and never found, or found and not attached. */
bool selection_lacks_runtime(void);
bool selection_was_refused(void);

/* named_callback.c: The function that STRESS_CALLBACK names, as SYMBOL or LIBRARY:SYMBOL. */

/* Children inherit the variable, so a bare symbol that this process lacks is only noted, and gives
 * NULL. A library that fails gives false, and a line in `error`. */
bool named_callback_find(const char *value, gcstress_collect_fn **collect, struct text *error);

/* summary.c: The line that a process ends with: its totals, and why anything was not stressed. */

/* Async-signal-safe. Call it once. */
void summary_write(void);

#endif
