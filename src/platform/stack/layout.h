/* A cache for unwinding. The layout of a stack trace says where on the stack each of its return
 * addresses lies, and exists if all its frames have fixed sizes. A few comparisons then tell
 * whether a thread has the same trace again, as surely as unwinding would. */
#ifndef GCSTRESS_PLATFORM_STACK_LAYOUT_H
#define GCSTRESS_PLATFORM_STACK_LAYOUT_H

#include "platform/stack/stack.h"

/* Takes the `count` frames that stack_capture has just given when asked for `depth`. Stores the
 * offset of each but the first, in words above the start's stack pointer. False if the stack has no
 * layout. */
bool layout_measure(const struct stack_start *start, const void *const *frames, size_t count,
                    size_t depth, uint32_t *offsets);

static ALWAYS_INLINE bool layout_holds(const struct stack_start *start, uint32_t offset,
                                       const void *frame)
{
    return strip_pointer_signature(((const uintptr_t *)start->sp)[offset]) == (uintptr_t)frame;
}

/* Whether the thread's stack has these frames. Each frame that matches proves that the next offset
 * holds a return address, and so is safe to read. */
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
