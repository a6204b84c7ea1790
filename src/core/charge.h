/* The one way by which every request reaches the clock. To charge a request is to add its size to
 * the clock, and to act on the point if it reaches one. */
#ifndef GCSTRESS_CORE_CHARGE_H
#define GCSTRESS_CORE_CHARGE_H

#include "core/thread.h"

#include <stddef.h>

struct place;

void charge_slowly(size_t size, const void *caller);
void charge_slowly_at(size_t size, const struct place *place);

/* The first half of `charge`. If it returns false, charge_slowly must follow. A caller that uses
 * the halves itself can keep its fast path free of a stack frame. */
static ALWAYS_INLINE bool charge_quickly(size_t size)
{
    return lease_spend(this_thread.lease, size);
}

/* Counts a request, before its allocator runs. If it is a point, runs the collector or makes a
 * collection due. `caller` is the request's return address, or NULL. Keeps errno. */
static ALWAYS_INLINE void charge(size_t size, const void *caller)
{
    if (UNLIKELY(!charge_quickly(size)))
        charge_slowly(size, caller);
}

/* Adds bytes to a request that was charged before its whole size was known. It is not counted as
 * another allocation. */
static inline void charge_rest(size_t size, const void *caller)
{
    charge(size, caller);
    if (this_thread.own_lease && !this_thread.uncounted)
        lease_add_requests(this_thread.own_lease, -1);
}

#endif
