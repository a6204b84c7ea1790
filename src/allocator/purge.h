/* Makes the backing allocator give up its caches and free pages.
 *
 * On glibc and mimalloc a purge walks the whole heap. So each purge leaves a debt in proportion to
 * what it walked, and the next one waits until later points have paid that off. The average cost
 * of a point then does not grow with the heap, and no clock decides which points purge. */
#ifndef GCSTRESS_ALLOCATOR_PURGE_H
#define GCSTRESS_ALLOCATOR_PURGE_H

#include <stdbool.h>
#include <stdint.h>

/* False if the allocator has no function for it. */
bool purge_start(void);

/* For a point that comes `bytes` after the one before. It does nothing while a debt remains, or
 * where this thread may hold one of the allocator's locks. */
void purge(uint64_t bytes);

/* Call these around a fork, which takes all those locks and then runs handlers that may allocate.
 */
void purge_hold(void);
void purge_release(void);

#endif
