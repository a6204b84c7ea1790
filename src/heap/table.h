/* The block table: a record for each block, kept apart from the blocks, and an index by address.
 *
 * Addresses are spread over shards, and a shard's lock guards its records and its part of the
 * index. Each change takes effect with one store, so the table is whole in a forked child, whatever
 * other threads were doing. */
#ifndef GCSTRESS_HEAP_TABLE_H
#define GCSTRESS_HEAP_TABLE_H

#include "evidence/trace.h"
#include "platform/arch/arch.h"
#include "platform/compiler.h"
#include "platform/lock.h"

#include <stddef.h>

enum { BLOCK_ALIGNMENT = 16, RECORDS_PER_BATCH = 128 };
enum { GRANULE_BITS = 44, BLOCK_SIZE_BITS = 40 };

typedef uint32_t block_id; /* 0 for none; below 2^31 */

enum block_state {
    BLOCK_NONE,
    BLOCK_FREED,   /* in the quarantine */
    BLOCK_NEW,     /* in use, as are those below */
    BLOCK_REACHED, /* the latest marking reached it from a root */
    BLOCK_LOST,    /* reported as a leak */
};

struct block {
    uint64_t granule : GRANULE_BITS; /* its address, in units of BLOCK_ALIGNMENT */
    uint64_t alloc_trace : TRACE_BITS;
    uint64_t size : BLOCK_SIZE_BITS;
    uint64_t free_trace_or_leak
        : TRACE_BITS; /* once freed, the origin of the free; once lost, its leak */
    uint64_t state : 3;
    uint64_t unreached : 1; /* during a marking */
    uint64_t since;         /* the latest point before it was allocated or, later, freed */
    block_id next;          /* in its cell of the index, or among the unused records */
    block_id link;          /* in use, the marking's; once freed, the quarantine's */
};

static_assert(sizeof(struct block) == 32, "two records to a cache line");

struct shard {
    _Alignas(CACHE_LINE) block_id unused;
    struct journal_tally freed; /* since table_take_freed */
};

/* Apart from the shards, since a forked child must find these free however it was forked. */
struct shard_lock {
    _Alignas(CACHE_LINE) struct lock lock;
};

/* For the inline functions alone. */
enum { SLAB_BITS = 16, ZONE_BITS = 28, REGION_BITS = 20, SHARD_BITS = 6 };
extern HIDDEN struct block *table_slabs[];
extern HIDDEN _Atomic(struct zone *) *table_zones;
extern HIDDEN struct shard table_shards[];
extern HIDDEN struct shard_lock *table_locks;
extern HIDDEN THREAD_LOCAL bool table_entered;

static inline struct block *block_of(block_id id)
{
    return &table_slabs[id >> SLAB_BITS][id % (1 << SLAB_BITS)];
}

static inline unsigned char *block_start(const struct block *block)
{
    return (unsigned char *)((uintptr_t)block->granule * BLOCK_ALIGNMENT);
}

static inline bool block_in_use(const struct block *block)
{
    return block->state >= BLOCK_NEW;
}

/* An empty block holds its own address. */
static inline bool block_holds(const struct block *block, uintptr_t address)
{
    uintptr_t offset = address - (uintptr_t)block_start(block);

    return offset < block->size || offset == 0;
}

bool table_start(void);
void table_forked(void);

static inline struct shard *table_lock_shard(size_t number)
{
    table_entered = true;
    atomic_signal_fence(memory_order_seq_cst);
    lock_take(&table_locks[number].lock);
    return &table_shards[number];
}

/* Each locks the shard of a batch of records, or of an address, and returns it. */
struct shard *table_lock_batch(size_t batch);

static inline struct shard *table_lock(const void *address)
{
    /* Hashed, since the arenas of different threads lie at round distances. */
    return table_lock_shard(((uintptr_t)address >> REGION_BITS) * 0x9e3779b97f4a7c15 >>
                            (64 - SHARD_BITS));
}

static inline void table_unlock(struct shard *shard)
{
    lock_release(&table_locks[shard - table_shards].lock);
    atomic_signal_fence(memory_order_seq_cst);
    table_entered = false;
}

/* Whether this thread is between those, as it is for a signal handler that interrupted it there. */
static inline bool table_is_entered(void)
{
    return table_entered;
}

/* False if a signal has stopped this thread, or another, between those. For the way out. */
bool table_can_be_locked(void);

/* These need the address's shard. Adding fails when a record cannot be had, or hold the block. */
bool table_add(struct shard *shard, const void *start, size_t size, uint32_t trace, uint64_t since);
block_id table_find(const void *start);
void table_remove(struct shard *shard, block_id id);

/* In this order, for a block that will soon be removed. They need no lock. */
void table_prefetch_cell(const void *start);
void table_prefetch_neighbour(const void *start);

/* Batch n holds the ids from n * RECORDS_PER_BATCH. Batch 0 is never used. */
size_t table_batches(void);

/* The functions below need every shard. */
void table_lock_all(void);
void table_unlock_all(void);

/* A quick test that most words that are no pointers fail. */
static inline bool table_may_hold(uintptr_t address)
{
    return address - MIN_PAGE_BYTES < ((uintptr_t)1 << ADDRESS_BITS) - MIN_PAGE_BYTES &&
           atomic_load_explicit(&table_zones[address >> ZONE_BITS], memory_order_relaxed) != NULL;
}

/* The block, in use or freed, that an address points into. */
block_id table_holding(uintptr_t address);

/* The lowest block that starts in [from, to), which lies within one page. */
block_id table_first_in(uintptr_t from, uintptr_t to);

struct journal_tally table_take_freed(void);

#endif
