/* Stands in the unwinder's library, where the heap's entry points do. */
#include "platform/stack/stack.h"

size_t capture(const void **frames, size_t depth)
{
    struct stack_start start = STACK_START();

    return stack_capture(&start, frames, depth);
}
