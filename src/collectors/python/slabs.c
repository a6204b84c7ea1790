#include "collectors/python/poisoned.h"
#include "platform/arch/arch.h"
#include "platform/pages.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    SLAB_BITS = 16,
    SLAB_BYTES = 1 << SLAB_BITS,
    ARENA_BYTES = 2 << 20,
    LEAF_BITS = 32,
};

static struct size_class {
    char *free;       /* the latest block that came back */
    char *next, *end; /* what is left of the newest slab */
} classes[SLAB_LIMIT / SLAB_STEP + 1];

static struct {
    char *next, *end;
} arena;

/* For each slab, its blocks' size in steps. Relaxed: whoever holds a block has seen its entry. */
static unsigned char *_Atomic leaves[1 << (ADDRESS_BITS - LEAF_BITS)];

static unsigned char *_Atomic *leaf_of(const void *address)
{
    return &leaves[((uintptr_t)address >> LEAF_BITS) % COUNT_OF(leaves)];
}

static size_t index_in_leaf(const void *address)
{
    return (uint32_t)(uintptr_t)address >> SLAB_BITS;
}

size_t slab_size_of(const void *block)
{
    const unsigned char *leaf = atomic_load_explicit(leaf_of(block), memory_order_relaxed);

    return leaf ? (size_t)leaf[index_in_leaf(block)] * SLAB_STEP : 0;
}

static NOINLINE bool add_slab(size_t size)
{
    if (arena.next == arena.end) {
        char *pages = pages_map(2 * ARENA_BYTES);

        if (!pages)
            return false;
        arena.next = pages + (-(uintptr_t)pages & (ARENA_BYTES - 1));
        arena.end = arena.next + ARENA_BYTES;
        /* The quarantine scatters blocks, and most of its cost would be misses of the TLB. */
        int saved = errno;
        madvise(arena.next, ARENA_BYTES, MADV_HUGEPAGE);
        errno = saved;
    }

    char *slab = arena.next;
    unsigned char *leaf = *leaf_of(slab);

    if (!leaf && !(leaf = pages_map(1 << (LEAF_BITS - SLAB_BITS))))
        return false;
    leaf[index_in_leaf(slab)] = (unsigned char)(size / SLAB_STEP);
    *leaf_of(slab) = leaf;
    arena.next += SLAB_BYTES;
    classes[size / SLAB_STEP].next = slab;
    classes[size / SLAB_STEP].end = slab + SLAB_BYTES / size * size;
    return true;
}

/* The link lies last, so that a dead object goes on trapping until its block is reused. */
static char **link_of(char *block, size_t size)
{
    return (char **)(void *)(block + size) - 1;
}

void *slab_allocate(size_t size)
{
    struct size_class *class = &classes[size / SLAB_STEP];
    char *block = class->free;

    if (block) {
        class->free = *link_of(block, size);
        return block;
    }
    if (class->next == class->end && !add_slab(size))
        return NULL;
    block = class->next;
    class->next += size;
    return block;
}

void slab_free(void *block, size_t size)
{
    struct size_class *class = &classes[size / SLAB_STEP];

    *link_of(block, size) = class->free;
    class->free = block;
}
