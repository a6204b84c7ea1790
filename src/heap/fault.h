/* Tells of a fault and ends the process. Only the first fault counts: these return for a later one,
 * which a handler of SIGABRT or another thread may still meet. Call them with no lock held. */
#ifndef GCSTRESS_HEAP_FAULT_H
#define GCSTRESS_HEAP_FAULT_H

#include "heap/table.h"

/* `block` is a copy of the record. `pending` is what the clock already counts of a request that has
 * not been served. */
void fault_damaged(struct block block, size_t offset, enum fault_moment found, size_t pending);
void fault_freed_twice(struct block block);

#endif
