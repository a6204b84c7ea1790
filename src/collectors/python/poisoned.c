#include "collectors/python/poisoned.h"

#include "allocator/backing.h"
#include "allocator/poison.h"
#include "collectors/python/tripwire.h"

#include <stdatomic.h>

enum { QUARANTINE_BLOCKS = 4096, QUARANTINE_BLOCK_BYTES = 1024, PREFETCH_TURNS = 8 };

/* Subinterpreters with a GIL each free at the same time. */
static void *_Atomic quarantine[QUARANTINE_BLOCKS];
static _Atomic unsigned quarantine_turn;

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
    if (python_wire != WIRE_AWAY) {
        backing.free(block);
        return;
    }

    size_t size = block ? backing.malloc_usable_size(block) : 0;

    if (size == 0 || size > QUARANTINE_BLOCK_BYTES) {
        forward.free(block);
        return;
    }
    poison_fill(block, POISON_DEAD, size);

    /* Two threads that take the same turn only shorten one block's wait. */
    unsigned turn = atomic_load_explicit(&quarantine_turn, memory_order_relaxed);

    atomic_store_explicit(&quarantine_turn, turn + 1, memory_order_relaxed);
    /* By the end of its wait, the header that free reads has left the cache. */
    uintptr_t soon = (uintptr_t)atomic_load_explicit(
        &quarantine[(turn + PREFETCH_TURNS) % QUARANTINE_BLOCKS], memory_order_relaxed);

    __builtin_prefetch((void *)(soon - sizeof(size_t)));
    /* Pairs with the same exchange in the thread that left the older block. */
    backing.free(atomic_exchange_explicit(&quarantine[turn % QUARANTINE_BLOCKS], block,
                                          memory_order_acq_rel));
}

const struct py_allocator python_poisoned = {
    .malloc = poisoned_malloc,
    .calloc = poisoned_calloc,
    .realloc = poisoned_realloc,
    .free = poisoned_free,
};
