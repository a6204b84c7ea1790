/* The layout of a stack says where each of its return addresses lies. A stack has one if all its
 * frames have fixed sizes. A few comparisons then tell whether a thread has the same stack again,
 * as surely as unwinding would. */
#ifndef GCSTRESS_PLATFORM_STACK_LAYOUT_H
#define GCSTRESS_PLATFORM_STACK_LAYOUT_H

#include "platform/stack/stack.h"

/* For the `count` frames that stack_capture has just given when asked for `depth`: stores the place
 * of each but the first, in words above the start's stack pointer. False if the stack has no
 * layout. */
bool layout_measure(const struct stack_start *start, const void *const *frames, size_t count,
                    size_t depth, uint32_t *offsets);

static ALWAYS_INLINE bool layout_holds(const struct stack_start *start, uint32_t offset,
                                       const void *frame)
{
    return strip_pointer_signature(((const uintptr_t *)start->sp)[offset]) == (uintptr_t)frame;
}

/* Each frame that matches proves that the next place is a return address, and safe to read. */
static ALWAYS_INLINE bool layout_matches(const struct stack_start *start, const void *const *frames,
                                         size_t count, const uint32_t *offsets)
{
    if (start->address != (uintptr_t)frames[0])
        return false;
    for (size_t i = 1; i < count; i++)
        if (!layout_holds(start, offsets[i], frames[i]))
            return false;
    return true;
}

#endif
