/* Which collector this process runs: STRESS_CALLBACK's function, the one that STRESS_COLLECTOR
 * names, or under auto the first runtime to appear, and purge until one does.
 * Everything here runs uncounted. */
#ifndef GCSTRESS_COLLECTORS_SELECTION_H
#define GCSTRESS_COLLECTORS_SELECTION_H

#include "platform/text.h"

#include <stdbool.h>

/* "auto", then the rows of collectors.def, then NULL. */
extern const char *const collector_names[];

/* Inside the first request, so that the checked heap sees every block. */
void selection_start(void);

/* Once libc can load libraries. False, with a line for the user, if the callback's cannot be. */
bool selection_arm(struct text *error);

/* Whether a module that arrives could still matter. */
bool selection_needs_modules(void);

/* Under the loader's lock, for the modules after the first `known`. */
void selection_survey(size_t known);

void selection_forked(void);
void selection_finish(void);
void selection_leave(void);
bool selection_needs_leave(void);

/* Whether a runtime was asked for by name and never found, or found and not attached. */
bool selection_lacks_runtime(void);
bool selection_was_refused(void);

#endif
