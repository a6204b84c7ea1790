#include "heap/heap.h"

#include "allocator/backing.h"
#include "core/options.h"
#include "heap/internal.h"
#include "platform/pages.h"

#include <string.h>

enum { LANES = 8, STRANDS = 8, PREFETCHED_BYTES = 4 * CACHE_LINE, GLIBC_HEADER_BYTES = 8 };

/* What leaves has long been out of the cache. So blocks join several lists in turn, whose heads
 * name the next few to leave, in time to fetch them. */
struct lane {
    _Alignas(CACHE_LINE) block_id oldest[STRANDS], newest[STRANDS];
    size_t joined, left, weight;
};

static struct lane lanes[LANES];
static _Atomic unsigned threads; /* that have chosen a lane; no other data hangs on it */

/* One guards a lane and the `link` of its blocks. The rest of a freed block's record is fixed. */
static struct {
    _Alignas(CACHE_LINE) struct lock lock;
} * locks;

static THREAD_LOCAL struct lane *own_lane;
static THREAD_LOCAL volatile bool in_lane; /* a signal handler that frees must not wait */

bool quarantine_start(void)
{
    locks = pages_map_unforked(LANES * sizeof *locks);
    return locks != NULL;
}

void quarantine_forked(void)
{
    if (__libc_single_threaded)
        return;
    memset(lanes, 0, sizeof lanes);
    threads = 0;
    own_lane = NULL;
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

static block_id next_to_leave(const struct lane *lane, size_t after)
{
    return lane->oldest[(lane->left + after) % STRANDS];
}

/* Each step uses what an earlier call fetched: a record, then that block's bytes and its cell, then
 * the record that is first in that cell. */
static void prefetch_ahead(const struct lane *lane)
{
    if (lane->joined - lane->left < STRANDS)
        return;

    const struct block *middle = block_of(next_to_leave(lane, STRANDS / 2));
    const unsigned char *start = block_start(middle), *first = start - GLIBC_HEADER_BYTES;
    size_t end = GLIBC_HEADER_BYTES + middle->size + REDZONE_BYTES;

    __builtin_prefetch(block_of(next_to_leave(lane, STRANDS - 1)));
    for (size_t at = 0; at < PREFETCHED_BYTES; at += CACHE_LINE)
        __builtin_prefetch(first + (at < end ? at : end));
    __builtin_prefetch(first + end);
    table_prefetch_cell(start);
    table_prefetch_neighbour(block_start(block_of(next_to_leave(lane, 1))));
}

static ALWAYS_INLINE void join(struct lane *lane, block_id id, size_t weight)
{
    size_t strand = lane->joined++ % STRANDS;

    *(lane->oldest[strand] == 0 ? &lane->oldest[strand] : &block_of(lane->newest[strand])->link) =
        id;
    lane->newest[strand] = id;
    lane->weight += weight;
}

static ALWAYS_INLINE block_id leave(struct lane *lane)
{
    block_id id = next_to_leave(lane, 0);

    lane->oldest[lane->left++ % STRANDS] = block_of(id)->link;
    lane->weight -= pattern_weight(block_of(id));
    prefetch_ahead(lane);
    return id;
}

/* Adds a block, if one is given, and releases the oldest until the lane is within `limit`. */
static ALWAYS_INLINE bool pass_through(struct lane *lane, block_id added, size_t weight,
                                       size_t limit)
{
    struct lock *lock = &locks[lane - lanes].lock;
    block_id leaving = 0, *last = &leaving;
    size_t count = 0;

    in_lane = true;
    lock_take(lock);
    if (added != 0)
        join(lane, added, weight);
    /* The block just freed stays whatever its size, unless there is to be no quarantine. */
    for (; lane->weight > limit && (limit == 0 || next_to_leave(lane, 0) != added); count++) {
        *last = leave(lane);
        last = &block_of(*last)->link;
    }
    lock_release(lock);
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
    unsigned sharing = atomic_load_explicit(&threads, memory_order_relaxed);
    size_t limit = options.quarantine.number;

    return sharing <= 1 ? limit : limit / (sharing < LANES ? sharing : LANES);
}

static NOINLINE bool trim_all(size_t limit)
{
    bool released = false;

    for (size_t i = 0; i < LANES; i++)
        released |= pass_through(&lanes[i], 0, 0, limit);
    return released;
}

static NOINLINE void choose_lane(void)
{
    unsigned turn = atomic_fetch_add_explicit(&threads, 1, memory_order_relaxed);

    own_lane = &lanes[turn % LANES];
    if (turn < LANES)
        trim_all(share());
}

void quarantine_add(block_id id, size_t weight)
{
    if (UNLIKELY(in_lane)) {
        release(id);
        return;
    }
    if (UNLIKELY(own_lane == NULL))
        choose_lane();
    pass_through(own_lane, id, weight, share());
}

bool quarantine_empty(void)
{
    return !in_lane && trim_all(0);
}
