#include "platform/stack/layout.h"

#include "platform/stack/unwind_rule.h"

bool layout_measure(const struct stack_start *start, const void *const *frames, size_t count,
                    size_t depth, uint32_t *offsets)
{
    uint32_t top = 0; /* of the frame that is being stepped over, in words above `start` */

    /* A comparison fails where the capture left out a frame of the library. */
    if (count == 0 || start->address != (uintptr_t)frames[0])
        return false;
    for (size_t i = 1; i < depth; i++) {
        struct unwind_rule rule = unwind_rule_at((uintptr_t)frames[i - 1] - 1);

        if (rule.kind != UNWIND_FROM_SP || i == count)
            return rule.kind == UNWIND_OUTERMOST && i == count;
        top += rule.frame_words;
        offsets[i] = top - rule.return_gap - 1;
        if (top <= rule.return_gap || !layout_holds(start, offsets[i], frames[i]))
            return false;
    }
    return true;
}
