#include "platform/stack.h"

#include "platform/module.h"

#include <unwind.h>

struct search {
    bool (*wanted)(const void *address, void *data);
    void *data;
    size_t depth;
    const void *found;
};

static _Unwind_Reason_Code look_at(struct _Unwind_Context *frame, void *data)
{
    struct search *search = data;
    const void *address = (const void *)_Unwind_GetIP(frame);

    if (module_holds(module_self(), address))
        return _URC_NO_REASON;
    if (address && search->wanted(address, search->data))
        search->found = address;
    return !address || search->found || --search->depth == 0 ? _URC_END_OF_STACK : _URC_NO_REASON;
}

const void *stack_find(bool (*wanted)(const void *address, void *data), void *data, size_t depth)
{
    struct search search = {wanted, data, depth, NULL};

    if (depth > 0)
        _Unwind_Backtrace(look_at, &search);
    return search.found;
}

static bool keep(const void *address, void *data)
{
    const void ***next = data;

    *(*next)++ = address;
    return false;
}

size_t stack_capture(const void **frames, size_t depth)
{
    const void **next = frames;

    stack_find(keep, &next, depth);
    return (size_t)(next - frames);
}
