/* From Ruby 3.3, each Ruby thread is a task under its Ruby name, whichever native thread runs it.
 * Before that, each has a native thread of its own, which Ruby names. */
#ifndef GCSTRESS_COLLECTORS_RUBY_THREADS_H
#define GCSTRESS_COLLECTORS_RUBY_THREADS_H

#include <stdbool.h>

void ruby_threads_start(void);

/* Whether the caller runs a Ruby thread that holds the GVL. May be called inside malloc. */
bool ruby_threads_hold_gvl(void);

/* Other threads may run in the middle of a compaction. They count, and it stays uncounted, even
 * where they share its native thread. One thread at a time may say true. */
void ruby_threads_compacting(bool compacting);

#endif
