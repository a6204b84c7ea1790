/* Makes the backing allocator give up its caches and free pages. This is what a point does in a
 * process that has no collector.
 *
 * On glibc and mimalloc a purge walks the whole heap, so its cost is amortised: each purge leaves a
 * debt in proportion to what it walked, each point pays off a little, and the next purge waits
 * until the debt is paid. The cost of a point then does not grow with the heap, and the same points
 * purge in every run. */
#ifndef GCSTRESS_ALLOCATOR_PURGE_H
#define GCSTRESS_ALLOCATOR_PURGE_H

#include <stdbool.h>
#include <stdint.h>

/* False if the allocator has no function for it. */
bool purge_start(void);

/* Purges for a point that comes `bytes` after the last one. It does nothing while a debt remains,
 * or if this thread may hold one of the allocator's locks. */
void purge(uint64_t bytes);

/* Call these around a fork. The allocator takes all its locks for it, and a fork handler that
 * allocates would then deadlock in a purge. */
void purge_hold(void);
void purge_release(void);

#endif
