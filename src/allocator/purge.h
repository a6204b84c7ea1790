/* Makes the backing allocator give up its caches and free pages. */
#ifndef GCSTRESS_ALLOCATOR_PURGE_H
#define GCSTRESS_ALLOCATOR_PURGE_H

#include <stdbool.h>

/* False if the allocator has no way to. */
bool purge_start(void);

/* Does nothing where this thread may hold one of the allocator's locks. */
void purge(void);

/* Around a fork, which takes all those locks and then runs handlers that may allocate. */
void purge_hold(void);
void purge_release(void);

#endif
