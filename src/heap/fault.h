/* Tells of a fault and ends the process. Only the first fault counts: these return for a later one,
 * which a handler of SIGABRT or another thread may still meet. Call them with no lock held. */
#ifndef GCSTRESS_HEAP_FAULT_H
#define GCSTRESS_HEAP_FAULT_H

#include "gcstress.h"
#include "heap/table.h"

/* `block` is a copy of the record. `point` is the one at which it was found, or NULL. */
void fault_damaged(struct block block, size_t offset, enum fault_moment found,
                   const struct gcstress_event *point);
void fault_freed_twice(struct block block);

#endif
