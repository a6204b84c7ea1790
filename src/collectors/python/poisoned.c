#include "collectors/python/poisoned.h"

#include "allocator/backing.h"
#include "collectors/python/tripwire.h"
#include "evidence/guard.h"
#include "evidence/poison.h"

/* CPython wants a block even for a request of 0 bytes. */
static size_t at_least_one(size_t size)
{
    return size ? size : 1;
}

static void *poisoned_malloc(void *context, size_t size)
{
    void *block = forward.malloc(at_least_one(size));

    (void)context;
    if (block)
        poison_fill(block, POISON_FRESH, size);
    return block;
}

static void *poisoned_calloc(void *context, size_t count, size_t size)
{
    (void)context;
    return forward.calloc(1, at_least_one(count * size));
}

static void *poisoned_realloc(void *context, void *block, size_t size)
{
    return block ? forward.realloc(block, at_least_one(size)) : poisoned_malloc(context, size);
}

static void poisoned_free(void *context, void *block)
{
    (void)context;
    /* The arguments of the tripwire's callbacks would flush the quarantine. */
    if (python_wire != WIRE_AWAY && !guard_holds(block))
        backing.free(block);
    else
        forward.free(block);
}

const struct py_allocator python_poisoned = {
    .malloc = poisoned_malloc,
    .calloc = poisoned_calloc,
    .realloc = poisoned_realloc,
    .free = poisoned_free,
};
