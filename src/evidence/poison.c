#include "evidence/poison.h"

#include "allocator/backing.h"
#include "evidence/blocks.h"
#include "evidence/verifier.h"

#include <stdatomic.h>
#include <string.h>

enum { FILL_LIMIT = 1 << 20 };

enum { SMALL_BLOCKS = 4096, SMALL_BYTES = 1024, LARGE_BLOCKS = 64, LARGE_BYTES = 64 << 10 };
enum { HUGE_BLOCKS = 8, HUGE_BYTES = 4 << 20 }; /* these wait only under STRESS_VERIFY */
enum { PREFETCH_DISTANCE = 8, DOUBLE_FREE_WINDOW = 64 };
enum { RENEWED_BLOCKS = 16, RENEWED_BYTES = 16 << 10 };

/* A freed block waits here for `length` turns, a power of two. Else the very next request of its
 * size would get it, and in a test that is often the expected value, which hides the poison. */
struct quarantine {
    void *_Atomic *blocks;
    unsigned length;
    _Atomic unsigned
        position; /* relaxed: two threads that take one turn only shorten a block's wait */
    _Atomic unsigned checked; /* the turn at the end of the latest test; relaxed too */
};

static void *_Atomic small_blocks[SMALL_BLOCKS], *_Atomic large_blocks[LARGE_BLOCKS];
static struct quarantine small = {.blocks = small_blocks, .length = SMALL_BLOCKS};
static struct quarantine large = {.blocks = large_blocks, .length = LARGE_BLOCKS};
static void *_Atomic huge_blocks[HUGE_BLOCKS];
static struct quarantine huge = {.blocks = huge_blocks, .length = HUGE_BLOCKS};

bool poisoning;
static atomic_bool is_stopped; /* no other data hangs on it */

void poison_fill(void *block, int pattern, size_t size)
{
    memset(block, pattern, size < FILL_LIMIT ? size : FILL_LIMIT);
}

static void *_Atomic *slot_at(const struct quarantine *quarantine, unsigned position)
{
    return &quarantine->blocks[position & (quarantine->length - 1)];
}

bool poison_check_block(const unsigned char *block, size_t size, enum fault_moment moment)
{
    size_t offset = 0, filled = size < FILL_LIMIT ? size : FILL_LIMIT;

    if (size == 0 || (block[0] == POISON_DEAD && memcmp(block, block + 1, filled - 1) == 0) ||
        is_stopped)
        return true;
    while (offset < filled - 1 && block[offset] == POISON_DEAD)
        offset++;

    struct fault fault = {.class = FAULT_USE_AFTER_FREE,
                          .flags = JOURNAL_FAULT_WRITE | JOURNAL_FAULT_NOTICED,
                          .moment = moment,
                          .size = size,
                          .offset = offset};
    verifier_explain(&fault, block + offset);
    fault_report(&fault);
    return false;
}

/* A second free goes to the allocator along with the first, for it to report. One that comes
 * later than this looks back does so at the end of its wait. */
static bool release_if_quarantined(struct quarantine *quarantine, unsigned position, void *block)
{
    for (unsigned back = 1; back <= DOUBLE_FREE_WINDOW; back++) {
        void *_Atomic *slot = slot_at(quarantine, position - back);

        /* Pairs with the exchange in quarantine_exchange. */
        if (atomic_load_explicit(slot, memory_order_relaxed) == block) {
            backing.free(atomic_exchange_explicit(slot, NULL, memory_order_acq_rel));
            return true;
        }
    }
    return false;
}

/* Returns the block to free now, or NULL. */
static void *quarantine_exchange(struct quarantine *quarantine, void *block, bool held_poison)
{
    unsigned position = atomic_load_explicit(&quarantine->position, memory_order_relaxed);

    if (held_poison && release_if_quarantined(quarantine, position, block))
        return block;
    atomic_store_explicit(&quarantine->position, position + 1, memory_order_relaxed);

    /* By the end of its wait, the header that free reads has left the cache. */
    uintptr_t soon = (uintptr_t)atomic_load_explicit(
        slot_at(quarantine, position + PREFETCH_DISTANCE), memory_order_relaxed);

    __builtin_prefetch((void *)(soon - sizeof(size_t)));
    /* Pairs with the same exchange in the thread that left the older block. */
    block = atomic_exchange_explicit(slot_at(quarantine, position), block, memory_order_acq_rel);
    if (block && verifying())
        poison_check_block(block, backing.malloc_usable_size(block), FOUND_AT_RELEASE);
    return block;
}

/* Checks the latest blocks, up to a count and to about a number of bytes, and fills them again. */
static void renew(struct quarantine *quarantine, unsigned count, size_t bytes,
                  enum fault_moment moment)
{
    unsigned position = atomic_load_explicit(&quarantine->position, memory_order_relaxed);
    size_t filled = 0;

    for (unsigned back = 1; back <= count && back <= position && filled < bytes; back++) {
        void *_Atomic *slot = slot_at(quarantine, position - back);
        /* Taken out, so that no thread frees it meanwhile. Both pair with quarantine_exchange. */
        void *block = atomic_exchange_explicit(slot, NULL, memory_order_acq_rel);

        if (!block)
            continue;

        size_t size = backing.malloc_usable_size(block);

        if (!verifying() || !poison_check_block(block, size, moment))
            poison_fill(block, POISON_DEAD, size);
        filled += size;
        backing.free(atomic_exchange_explicit(slot, block, memory_order_acq_rel));
    }
}

void poison_renew(void)
{
    guarded_blocks_begin();
    renew(&small, RENEWED_BLOCKS, RENEWED_BYTES, FOUND_AT_POINT);
    renew(&large, RENEWED_BLOCKS, RENEWED_BYTES, FOUND_AT_POINT);
}

void poison_check(enum fault_moment moment)
{
    static struct quarantine *const all[] = {&small, &large, &huge};

    for (size_t i = 0; i < COUNT_OF(all) && verifying(); i++) {
        unsigned position = atomic_load_explicit(&all[i]->position, memory_order_relaxed);
        unsigned added =
            position - atomic_exchange_explicit(&all[i]->checked, position, memory_order_relaxed);

        renew(all[i], moment == FOUND_AT_EXIT || added > all[i]->length ? all[i]->length : added,
              SIZE_MAX, moment);
    }
}

static void poisoned_free(void *block)
{
    size_t size = block && !is_stopped ? backing.malloc_usable_size(block) : 0;

    if (size > 0) {
        bool held_poison = *(unsigned char *)block == POISON_DEAD;

        poison_fill(block, POISON_DEAD, size);
        if (size <= LARGE_BYTES)
            block = quarantine_exchange(size <= SMALL_BYTES ? &small : &large, block, held_poison);
        else if (size <= HUGE_BYTES && verifying())
            block = quarantine_exchange(&huge, block, held_poison);
    }
    backing.free(block);
}

/* The allocator would free the old block unseen, so a growing one is moved here. */
static void *poisoned_realloc(void *block, size_t size)
{
    size_t had = block && !is_stopped ? backing.malloc_usable_size(block) : 0;

    if (block && size == 0)
        poison_fill(block, POISON_DEAD, had);
    if (had == 0 || size <= had || had > MOVE_LIMIT)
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
    if (!is_stopped)
        poison_fill(block, POISON_DEAD, backing.sallocx(block, flags));
    backing.dallocx(block, flags);
}

static void poisoned_sdallocx(void *block, size_t size, int flags)
{
    if (!is_stopped)
        poison_fill(block, POISON_DEAD, size);
    backing.sdallocx(block, size, flags);
}

void poison_start(void)
{
    if (poisoning)
        return;
    poisoning = true;
    /* Another allocator's idea of a block's size would be a guess. */
    if (!module_holds(&backing_module, (void *)backing.malloc_usable_size))
        return;
    forward_install(&(struct allocator){
        .free = poisoned_free,
        .realloc = poisoned_realloc,
        .dallocx = poisoned_dallocx,
        .sdallocx = poisoned_sdallocx,
    });
    if (verifying_fully())
        guarded_blocks_start();
}

void poison_stop(void)
{
    is_stopped = true;
    guarded_blocks_end();
}
