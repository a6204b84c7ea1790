/* The heap's readings of the clock. Each is at most the true clock at the moment that it stands
 * for, so a window that starts at one is never too narrow. No other data hangs on them. */
#ifndef GCSTRESS_HEAP_MOMENTS_H
#define GCSTRESS_HEAP_MOMENTS_H

#include "gcstress.h"
#include "platform/compiler.h"

#include <stdatomic.h>
#include <stdint.h>

struct moments {
    _Atomic uint64_t point;  /* the latest point; the exact clock would cost too much to stamp */
    _Atomic uint64_t intact; /* every block has been checked since */
};

extern HIDDEN struct moments moments;

static inline uint64_t moment(const _Atomic uint64_t *which)
{
    return atomic_load_explicit(which, memory_order_relaxed);
}

/* The exact clock, for the end of a window. At a point, which may be NULL, it leaves out the
 * request that is waiting, unless another thread has counted since. Takes the clock's lock. */
uint64_t moment_now(const struct gcstress_event *point);

/* Never sets it back, since threads reach their points in any order. */
void moment_advance(_Atomic uint64_t *which, uint64_t clock);

#endif
