#include "heap/quarantine.h"

#include "allocator/backing.h"
#include "core/options.h"
#include "heap/fault.h"
#include "heap/pattern.h"
#include "platform/pages.h"

enum { LANES = 8, PREFETCHED_BYTES = 4 * CACHE_LINE };

/* Its lock guards the `link` of its blocks. The rest of a freed block's record does not change. */
struct lane {
    _Alignas(CACHE_LINE) struct lock lock;
    block_id oldest, newest;
    size_t weight;
};

static struct {
    struct lane lanes[LANES];
    _Atomic unsigned threads; /* that have chosen a lane; no other data hangs on it */
} * unforked;

static THREAD_LOCAL struct lane *own_lane;
static THREAD_LOCAL volatile bool in_lane; /* a signal handler that frees must not wait */

bool quarantine_start(void)
{
    unforked = pages_map_unforked(sizeof *unforked);
    return unforked != NULL;
}

static void release(block_id id)
{
    unsigned char *start = block_start(block_of(id));
    struct shard *shard = table_lock(start);
    struct block block = *block_of(id);

    table_remove(shard, id);
    table_unlock(shard);

    size_t damage = pattern_damage(&block);
    if (UNLIKELY(damage != INTACT))
        fault_damaged(block, damage, FOUND_AT_RELEASE, NULL);
    else
        backing.free(start);
}

/* What leaves next has long been out of the cache. Each step here uses what the last call fetched:
 * the third record, then that block's bytes and its cell, then the record first in that cell. */
static void prefetch_ahead(const struct block *next)
{
    table_prefetch_neighbour(block_start(next));
    if (next->link == 0)
        return;

    const struct block *second = block_of(next->link);
    const unsigned char *start = block_start(second);

    __builtin_prefetch(block_of(second->link));
    table_prefetch_cell(start);
    for (size_t at = 0; at < second->size && at < PREFETCHED_BYTES; at += CACHE_LINE)
        __builtin_prefetch(start + at);
    __builtin_prefetch(start + second->size + GUARD_BYTES);
}

/* Adds a block, if one is given, and releases the oldest until the lane is within `limit`. */
static ALWAYS_INLINE bool pass_through(struct lane *lane, block_id added, size_t weight,
                                       size_t limit)
{
    size_t count = 0;

    in_lane = true;
    lock_take(&lane->lock);
    if (added != 0) {
        *(lane->oldest == 0 ? &lane->oldest : &block_of(lane->newest)->link) = added;
        lane->newest = added;
        lane->weight += weight;
    }

    /* The block just freed stays whatever its size, unless there is to be no quarantine. */
    block_id leaving = lane->oldest, stays = limit == 0 ? 0 : added;
    for (; lane->weight > limit && lane->oldest != stays && lane->oldest != 0; count++) {
        lane->weight -= pattern_weight(block_of(lane->oldest));
        lane->oldest = block_of(lane->oldest)->link;
    }
    if (count > 0 && lane->oldest != 0)
        prefetch_ahead(block_of(lane->oldest));
    lock_release(&lane->lock);
    in_lane = false;

    for (size_t i = 0; i < count; i++) {
        block_id id = leaving;

        leaving = block_of(id)->link;
        release(id);
    }
    return count > 0;
}

static size_t share(void)
{
    unsigned threads = atomic_load_explicit(&unforked->threads, memory_order_relaxed);
    size_t limit = options.quarantine.number;

    return threads <= 1 ? limit : limit / (threads < LANES ? threads : LANES);
}

static NOINLINE bool trim_all(size_t limit)
{
    bool released = false;

    for (size_t i = 0; i < LANES; i++)
        released |= pass_through(&unforked->lanes[i], 0, 0, limit);
    return released;
}

static NOINLINE void choose_lane(void)
{
    unsigned turn = atomic_fetch_add_explicit(&unforked->threads, 1, memory_order_relaxed);

    own_lane = &unforked->lanes[turn % LANES];
    if (turn < LANES)
        trim_all(share());
}

void quarantine_add(block_id id, size_t weight)
{
    if (UNLIKELY(in_lane)) {
        release(id);
        return;
    }
    /* No thread has chosen yet in a forked child. */
    if (UNLIKELY(own_lane == NULL ||
                 atomic_load_explicit(&unforked->threads, memory_order_relaxed) == 0))
        choose_lane();
    pass_through(own_lane, id, weight, share());
}

bool quarantine_empty(void)
{
    return !in_lane && trim_all(0);
}
