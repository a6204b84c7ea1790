#include "allocator/poison.h"

#include "allocator/backing.h"

#include <string.h>

enum {
    FILL_LIMIT = 1 << 20,
    MOVE_LIMIT = 64 << 10, /* past this, moving at each small growth would take quadratic time */
};

bool poisoning;

void poison_fill(void *block, int pattern, size_t size)
{
    memset(block, pattern, size < FILL_LIMIT ? size : FILL_LIMIT);
}

static void poisoned_free(void *block)
{
    if (block)
        poison_fill(block, POISON_DEAD, backing.malloc_usable_size(block));
    backing.free(block);
}

/* The allocator would free the old block unseen, so a growing one is moved here. */
static void *poisoned_realloc(void *block, size_t size)
{
    size_t had = block ? backing.malloc_usable_size(block) : 0;

    if (block && size == 0)
        poison_fill(block, POISON_DEAD, had);
    if (!block || size <= had || had > MOVE_LIMIT)
        return backing.realloc(block, size);

    void *moved = backing.malloc(size);
    if (moved) {
        memcpy(moved, block, had);
        poisoned_free(block);
    }
    return moved;
}

static void poisoned_dallocx(void *block, int flags)
{
    poison_fill(block, POISON_DEAD, backing.sallocx(block, flags));
    backing.dallocx(block, flags);
}

static void poisoned_sdallocx(void *block, size_t size, int flags)
{
    poison_fill(block, POISON_DEAD, size);
    backing.sdallocx(block, size, flags);
}

void poison_start(void)
{
    poisoning = true;
    /* Another allocator's idea of a block's size would be a guess. */
    if (!module_holds(&backing_module, (void *)backing.malloc_usable_size))
        return;
    forward.free = poisoned_free;
    forward.realloc = poisoned_realloc;
    if (backing.dallocx) {
        forward.dallocx = poisoned_dallocx;
        forward.sdallocx = poisoned_sdallocx;
    }
}

void poison_stop(void)
{
    forward.free = backing.free;
    forward.realloc = backing.realloc;
    forward.dallocx = backing.dallocx;
    forward.sdallocx = backing.sdallocx;
}
