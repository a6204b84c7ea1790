#include "platform/stack/outline.h"

#include "platform/stack/unwind_rule.h"

#include <dlfcn.h>

static struct unwind_rule rule_before(const void *return_address)
{
    uintptr_t call = (uintptr_t)return_address - 1;
    struct dl_find_object object;

    if (_dl_find_object((void *)call, &object) != 0 || object.dlfo_eh_frame == NULL)
        return (struct unwind_rule){.kind = UNWIND_INTRICATE};
    return unwind_rule_at(object.dlfo_eh_frame, call);
}

bool outline_measure(const struct stack_start *start, const void *const *frames, size_t count,
                     size_t depth, uint32_t *places)
{
    uint32_t place = 0;

    for (size_t i = 0; i < count; i++) {
        places[i] = place;
        /* This fails where the capture left out a frame of the library. */
        if (!outline_matches(start, &frames[i], 1, &places[i]))
            return false;
        if (i + 1 == depth)
            return true;

        struct unwind_rule rule = rule_before(frames[i]);
        if (rule.kind != UNWIND_FROM_SP)
            return rule.kind == UNWIND_OUTERMOST && i + 1 == count;
        place += rule.frame_words;
    }
    return false;
}
