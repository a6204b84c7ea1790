/* A compaction that moves every object that can move. GC.compact moves only enough of them to
 * fill the holes, and seldom a young one. */
#ifndef GCSTRESS_COLLECTORS_RUBY_COMPACT_H
#define GCSTRESS_COLLECTORS_RUBY_COMPACT_H

#include <stdbool.h>

/* Looks up what a compaction needs, so that the first one makes no symbols. */
void ruby_compact_start(void);

/* Only from a postponed job. Other threads may run before it returns; false if one of them is
 * compacting already, or if Ruby did not compact. */
bool ruby_compact(void);

void ruby_compact_forked(void);

/* Notes it if the last compaction failed. */
void ruby_compact_finish(void);

#endif
