/* Freed blocks wait here, poisoned, and go back to the allocator oldest first, after a last check.
 *
 * Threads that free take turns at a few lanes, which share STRESS_QUARANTINE equally. A forked
 * child starts with empty lanes: what its parent held stays held. Call with no lock held. */
#ifndef GCSTRESS_HEAP_QUARANTINE_H
#define GCSTRESS_HEAP_QUARANTINE_H

#include "heap/table.h"

bool quarantine_start(void);

/* `weight` is the block's pattern_weight. */
void quarantine_add(block_id id, size_t weight);

/* Releases every block, for when memory runs out. Returns whether there was any. */
bool quarantine_empty(void);

#endif
