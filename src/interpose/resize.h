/* A point inside a resize must know the old block, which only the shim's frame may still hold. */
#ifndef GCSTRESS_INTERPOSE_RESIZE_H
#define GCSTRESS_INTERPOSE_RESIZE_H

#include "core/charge.h"

static ALWAYS_INLINE void charge_resize(const void *block, size_t size, const void *caller)
{
    if (LIKELY(charge_quickly(size)) || this_thread.uncounted)
        return;
    this_thread.resizing = block;
    charge_slowly(size, caller);
    this_thread.resizing = NULL;
}

#endif
