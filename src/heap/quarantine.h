/* Freed blocks wait here, poisoned, and go back to the allocator oldest first, after a last check.
 *
 * Threads that free take turns at a few lanes, which share STRESS_QUARANTINE equally.
 * Call with no lock held. */
#ifndef GCSTRESS_HEAP_QUARANTINE_H
#define GCSTRESS_HEAP_QUARANTINE_H

#include "heap/table.h"

bool quarantine_start(void);

/* Where other threads may have been changing the lanes, what the parent held stays held. */
void quarantine_forked(void);

/* `weight` is the block's pattern_weight. */
void quarantine_add(block_id id, size_t weight);

/* Releases every block, for when memory runs out. Returns whether there was any. */
bool quarantine_empty(void);

#endif
