/* From Ruby 3.3, each Ruby thread is a task under its Ruby name, whichever native thread runs it.
 * Before that, each has a native thread of its own, which Ruby names. */
#ifndef GCSTRESS_COLLECTORS_RUBY_THREADS_H
#define GCSTRESS_COLLECTORS_RUBY_THREADS_H

#include <stdbool.h>

void ruby_threads_start(void);

/* Whether the caller runs a Ruby thread that holds the GVL. May be called inside malloc. */
bool ruby_threads_hold_gvl(void);

/* Marks the uncounted stretch of a collection, which must follow its Ruby thread if that is put
 * aside in the middle and goes on elsewhere. */
void ruby_threads_collecting(bool collecting);

#endif
