#include "heap/heap.h"

#include "allocator/backing.h"
#include "core/options.h"
#include "heap/internal.h"
#include "platform/pages.h"

#include <string.h>

enum { QUEUES = 8, LISTS = 8, PREFETCHED_BYTES = 4 * CACHE_LINE, GLIBC_HEADER_BYTES = 8 };

/* What leaves has long been out of the cache. So blocks join several lists in turn, whose heads
 * name the next few to leave, in time to fetch them. */
struct queue {
    _Alignas(CACHE_LINE) block_id oldest[LISTS], newest[LISTS];
    size_t enqueued, dequeued, footprint;
};

static struct queue queues[QUEUES];
static _Atomic unsigned threads; /* that have chosen a lane; no other data hangs on it */

/* One guards a lane and the `link` of its blocks. The rest of a freed block's record is fixed. */
static struct {
    _Alignas(CACHE_LINE) struct lock lock;
} * locks;

static THREAD_LOCAL struct queue *own_queue;
static THREAD_LOCAL volatile bool in_queue; /* a signal handler that frees must not wait */

bool quarantine_start(void)
{
    locks = pages_map_wipe_on_fork(QUEUES * sizeof *locks);
    return locks != NULL;
}

void quarantine_forked(void)
{
    if (__libc_single_threaded)
        return;
    memset(queues, 0, sizeof queues);
    threads = 0;
    own_queue = NULL;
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

static block_id nth_oldest(const struct queue *queue, size_t after)
{
    return queue->oldest[(queue->dequeued + after) % LISTS];
}

/* Each step uses what an earlier call fetched: a record, then that block's bytes and its cell, then
 * the record that is first in that cell. */
static void prefetch_ahead(const struct queue *queue)
{
    if (queue->enqueued - queue->dequeued < LISTS)
        return;

    const struct block *middle = block_of(nth_oldest(queue, LISTS / 2));
    const unsigned char *start = block_start(middle), *first = start - GLIBC_HEADER_BYTES;
    size_t end = GLIBC_HEADER_BYTES + middle->size + REDZONE_BYTES;

    __builtin_prefetch(block_of(nth_oldest(queue, LISTS - 1)));
    for (size_t at = 0; at < PREFETCHED_BYTES; at += CACHE_LINE)
        __builtin_prefetch(first + (at < end ? at : end));
    __builtin_prefetch(first + end);
    table_prefetch_cell(start);
    table_prefetch_neighbour(block_start(block_of(nth_oldest(queue, 1))));
}

static ALWAYS_INLINE void enqueue(struct queue *queue, block_id id, size_t footprint)
{
    size_t list = queue->enqueued++ % LISTS;

    *(queue->oldest[list] == 0 ? &queue->oldest[list] : &block_of(queue->newest[list])->link) = id;
    queue->newest[list] = id;
    queue->footprint += footprint;
}

static ALWAYS_INLINE block_id dequeue(struct queue *queue)
{
    block_id id = nth_oldest(queue, 0);

    queue->oldest[queue->dequeued++ % LISTS] = block_of(id)->link;
    queue->footprint -= pattern_footprint(block_of(id));
    prefetch_ahead(queue);
    return id;
}

/* Adds a block, if one is given, and releases the oldest until the lane is within `limit`. */
static ALWAYS_INLINE bool add_and_trim(struct queue *queue, block_id added, size_t footprint,
                                       size_t limit)
{
    struct lock *lock = &locks[queue - queues].lock;
    block_id leaving = 0, *last = &leaving;
    size_t count = 0;

    in_queue = true;
    lock_take(lock);
    if (added != 0)
        enqueue(queue, added, footprint);
    /* The block just freed stays whatever its size, unless there is to be no quarantine. */
    for (; queue->footprint > limit && (limit == 0 || nth_oldest(queue, 0) != added); count++) {
        *last = dequeue(queue);
        last = &block_of(*last)->link;
    }
    lock_release(lock);
    in_queue = false;

    for (size_t i = 0; i < count; i++) {
        block_id id = leaving;

        leaving = block_of(id)->link;
        release(id);
    }
    return count > 0;
}

static size_t queue_limit(void)
{
    unsigned sharing = atomic_load_explicit(&threads, memory_order_relaxed);
    size_t limit = options.quarantine.number;

    return sharing <= 1 ? limit : limit / (sharing < QUEUES ? sharing : QUEUES);
}

static NOINLINE bool trim_all(size_t limit)
{
    bool released = false;

    for (size_t i = 0; i < QUEUES; i++)
        released |= add_and_trim(&queues[i], 0, 0, limit);
    return released;
}

static NOINLINE void choose_queue(void)
{
    unsigned turn = atomic_fetch_add_explicit(&threads, 1, memory_order_relaxed);

    own_queue = &queues[turn % QUEUES];
    if (turn < QUEUES)
        trim_all(queue_limit());
}

void quarantine_add(block_id id, size_t footprint)
{
    if (UNLIKELY(in_queue)) {
        release(id);
        return;
    }
    if (UNLIKELY(own_queue == NULL))
        choose_queue();
    add_and_trim(own_queue, id, footprint, queue_limit());
}

bool quarantine_empty(void)
{
    return !in_queue && trim_all(0);
}
