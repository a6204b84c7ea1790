#include "collectors/python/poisoned.h"

#include "allocator/backing.h"
#include "collectors/python/container_hook.h"
#include "collectors/python/interpreter.h"
#include "collectors/python/requests.h"
#include "evidence/blocks.h"
#include "evidence/guard.h"
#include "evidence/poison.h"
#include "evidence/verifier.h"

#include <string.h>
#include <sys/single_threaded.h>

/* From 3.12, a subinterpreter may have a GIL of its own. */
static bool may_use_slabs(void)
{
    return __libc_single_threaded || python_layout->collects_in_requests || python_is_main();
}

static ALWAYS_INLINE void *allocate(size_t size, int pattern)
{
    /* CPython wants a block even for a request of 0 bytes. */
    size += size == 0;

    void *block = verifying_fully() ? guarded_malloc(size) : NULL;

    if (!block && size <= SLAB_LIMIT && may_use_slabs()) {
        size = ROUND_UP(size, SLAB_STEP);
        block = slab_allocate(size);
        return block ? memset(block, pattern, size) : NULL;
    }
    if (pattern == 0)
        return block ? block : forward.calloc(1, size);
    if (block || (block = forward.malloc(size)))
        poison_fill(block, pattern, size);
    return block;
}

static void *poisoned_malloc(void *context, size_t size)
{
    (void)context;
    return allocate(size, POISON_FRESH);
}

static void *poisoned_calloc(void *context, size_t count, size_t size)
{
    (void)context;
    return allocate(count * size, 0);
}

static void poisoned_free(void *context, void *block)
{
    size_t size = slab_size_of(block);

    if (size == 0) {
        if (guard_holds(block) && may_use_slabs())
            python_quarantine_add(block, 0, python_is_object_domain(context));
        forward.free(block);
    } else if (!may_use_slabs()) {
        /* Only an object that interpreters share gets here, and its block is given up. */
    } else if (python_container_hook != HOOK_OFF) {
        /* The arguments of the container hook's callbacks would flush the quarantine. */
        slab_free(block, size);
    } else {
        python_quarantine_add(block, size, python_is_object_domain(context));
    }
}

static void *poisoned_realloc(void *context, void *block, size_t size)
{
    size_t had = slab_size_of(block);

    if (block && had == 0)
        return forward.realloc(block, size + (size == 0));
    if (size <= had && size > had / 2)
        return block;

    void *moved = poisoned_malloc(context, size);

    if (moved && block) {
        memcpy(moved, block, had < size ? had : size);
        poisoned_free(context, block);
    }
    return moved;
}

const struct py_allocator python_poisoned = {
    .malloc = poisoned_malloc,
    .calloc = poisoned_calloc,
    .realloc = poisoned_realloc,
    .free = poisoned_free,
};
