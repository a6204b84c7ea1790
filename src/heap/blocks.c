#include "heap/heap.h"

#include "allocator/backing.h"
#include "evidence/guard.h"
#include "evidence/verifier.h"
#include "heap/internal.h"
#include "journal/writer.h"
#include "platform/pages.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The flags of jemalloc 4 and 5. */
enum { MALLOCX_ZERO = 0x40, MALLOCX_ARENA_SHIFT = 20 };

/* From this size on, glibc 2 may give a block a mapping of its own. */
enum { GLIBC_MAPS_FROM = 128 << 10 };

/* A resized block moves, so that a stale pointer to it meets poison. But to copy a large block for
 * each small step would take quadratic time, and to copy a vast one would fill in its untouched
 * pages. Those are left to the allocator. */
enum { ALWAYS_MOVED = 64 << 10, NEVER_MOVED = 32 << 20, SMALL_STEP = 8 /* under an eighth */ };

static struct lock *resizing;
static THREAD_LOCAL volatile bool holds_resizing;
static atomic_bool unrecorded; /* no other data hangs on it */

/* glibc keeps the size of its free space just after the highest block, and dies at the next request
 * if an overflow has run that far. So that request looks at the block first. */
static THREAD_LOCAL struct {
    uintptr_t negated_start; /* since TLS is a root */
    bool is_due;
} highest;

bool blocks_start(void)
{
    resizing = pages_map_wipe_on_fork(sizeof *resizing);
    return resizing != NULL;
}

bool blocks_are_all_recorded(void)
{
    return !unrecorded;
}

bool blocks_lock_resizing(void)
{
    if (holds_resizing || table_is_entered())
        return false;
    holds_resizing = true;
    lock_take(resizing);
    return true;
}

void blocks_unlock_resizing(void)
{
    lock_release(resizing);
    holds_resizing = false;
}

static ALWAYS_INLINE void *call_backing(struct request *request, size_t size)
{
    void *start = NULL;

    switch (request->method) {
    case BY_MALLOC:
        return backing.malloc(size);
    case BY_CALLOC:
        return backing.calloc(1, size);
    case BY_POSIX_MEMALIGN:
        request->error = backing.posix_memalign(&start, request->alignment, size);
        return start;
    case BY_ALIGNED_ALLOC:
        return backing.aligned_alloc(request->alignment, size);
    case BY_MEMALIGN:
        return backing.memalign(request->alignment, size);
    case BY_MALLOCX:
        return backing.mallocx(size, request->flags);
    }
    return NULL;
}

/* Without memory for its record, a block goes unchecked, and no marking can follow its pointers. */
static ALWAYS_INLINE void register_block(unsigned char *start, size_t size, trace_id trace)
{
    redzone_write(start, size);

    struct shard *shard = table_lock(start);
    bool added = table_add(shard, start, size, trace, timestamp(&timestamps.point));
    table_unlock(shard);
    if (added) {
        trace_count_allocated(trace, size);
    } else {
        unrecorded = true;
        journal_set_flag(JOURNAL_HEAP_UNCHECKED, true);
    }
}

static NOINLINE void check_highest(void)
{
    const void *start = (const void *)-highest.negated_start;
    struct shard *shard = table_lock(start);
    block_id id = table_find(start);
    struct block block = id != 0 ? *block_of(id) : (struct block){.state = BLOCK_NONE};
    size_t damage =
        block_in_use(&block) && redzone_is_overrun(&block) ? pattern_damage(&block) : INTACT;

    table_unlock(shard);
    highest.is_due = false;
    if (damage != INTACT)
        fault_damaged(block, damage, FOUND_AT_REQUEST, NULL);
}

static ALWAYS_INLINE trace_id trace_of_request(const struct request *request)
{
    trace_id id = trace_at(&request->from);
    const char *_Atomic *function = &trace_of(id)->function;

    /* The names are constants, so no order is needed. */
    if (UNLIKELY(atomic_load_explicit(function, memory_order_relaxed) == NULL))
        atomic_store_explicit(function, request->function, memory_order_relaxed);
    return id;
}

static NOINLINE void *allocate_guarded(const struct request *request, trace_id trace)
{
    bool is_plain = request->method == BY_MALLOC || request->method == BY_CALLOC;
    unsigned char *start = is_plain && options.poison.number != POISON_OFF
                               ? sampled_allocate(request->size, trace)
                               : NULL;

    if (start != NULL && request->method == BY_MALLOC)
        pattern_fill_fresh(start, request->size);
    if (start != NULL)
        register_block(start, request->size, trace);
    return start;
}

static ALWAYS_INLINE void *allocate(struct request *request, trace_id trace)
{
    size_t size = request->size;

    /* An arena that the program names may be reset or destroyed with its blocks in it. */
    if (UNLIKELY(size >> BLOCK_SIZE_BITS != 0 || table_is_entered() ||
                 request->flags >> MALLOCX_ARENA_SHIFT != 0))
        return call_backing(request, size);

    if (UNLIKELY(highest.is_due))
        check_highest();

    unsigned char *start = UNLIKELY(verifying()) ? allocate_guarded(request, trace) : NULL;
    if (UNLIKELY(start != NULL))
        return start;

    int saved = errno;
    start = call_backing(request, size + REDZONE_BYTES);
    if (UNLIKELY(start == NULL)) {
        if ((request->error != 0 ? request->error : errno) == EINVAL || !quarantine_empty() ||
            (start = call_backing(request, size + REDZONE_BYTES)) == NULL)
            return NULL;
        errno = saved;
    }
    if (request->method != BY_CALLOC && !(request->flags & MALLOCX_ZERO))
        pattern_fill_fresh(start, size);
    register_block(start, size, trace);
    if (UNLIKELY((uintptr_t)start > -highest.negated_start) && size < GLIBC_MAPS_FROM) {
        highest.negated_start = -(uintptr_t)start;
        highest.is_due = true;
    }
    return start;
}

/* Counts a block in use as freed. Needs its shard. */
static ALWAYS_INLINE void count_freed(struct shard *shard, struct block *block)
{
    if (UNLIKELY(block->state == BLOCK_LOST))
        leak_recover(block);
    tally_block(&shard->freed, block->size);
    trace_count_freed(block->alloc_trace, block->size);
}

/* Whether a block may be freed. If not, this has unlocked the shard and told of the fault. */
static ALWAYS_INLINE bool check_before_free(struct shard *shard, const struct block *record)
{
    size_t damage = block_in_use(record) ? pattern_damage(record) : 0;

    if (LIKELY(damage == INTACT))
        return true;

    struct block block = *record;
    table_unlock(shard);
    if (block_in_use(&block))
        fault_damaged(block, damage, FOUND_AT_FREE, NULL);
    else
        fault_freed_twice(block);
    return false;
}

/* A block with guard pages leaves the table when it is freed. This makes a record for one that the
 * table does not have. */
static NOINLINE struct block record_of_guarded(const void *start)
{
    struct guarded_block found;

    if (!guard_find(start, &found) || found.start != start)
        abort(); /* as the allocator would, given an address that is no block */
    return (struct block){.granule =
                              (uintptr_t)start / BLOCK_ALIGNMENT % (UINT64_C(1) << GRANULE_BITS),
                          .alloc_trace = found.made % (1 << TRACE_BITS),
                          .size = found.size % (UINT64_C(1) << BLOCK_SIZE_BITS),
                          .free_trace_or_leak = found.freed % (1 << TRACE_BITS),
                          .state = found.is_freed ? BLOCK_FREED : BLOCK_NEW};
}

static NOINLINE void free_guarded(void *start, trace_id trace)
{
    if (!guard_free(start, trace, NULL))
        fault_freed_twice(record_of_guarded(start));
}

void block_free(void *start, trace_id trace)
{
    struct shard *shard = table_lock(start);
    block_id id = table_find(start);

    if (id == 0) {
        table_unlock(shard);
        if (guard_holds(start))
            free_guarded(start, trace);
        else
            backing.free(start);
        return;
    }

    struct block *block = block_of(id);
    if (!check_before_free(shard, block))
        return;

    size_t footprint = pattern_footprint(block);
    count_freed(shard, block);
    if (UNLIKELY(guard_holds(start))) {
        table_remove(shard, id);
        table_unlock(shard);
        free_guarded(start, trace);
        return;
    }
    pattern_fill_freed(block);
    atomic_signal_fence(memory_order_seq_cst); /* for a child that is forked meanwhile */
    block->state = BLOCK_FREED;
    block->link = 0;
    block->free_trace_or_leak = trace % (1 << TRACE_BITS);
    block->since = timestamp(&timestamps.point);
    table_unlock(shard);
    quarantine_add(id, footprint);
}

struct block block_look_up(const void *start)
{
    struct block block = {.state = BLOCK_NONE};

    if (start != NULL && !table_is_entered()) {
        struct shard *shard = table_lock(start);
        block_id id = table_find(start);

        if (id != 0)
            block = *block_of(id);
        table_unlock(shard);
    }
    return block.state == BLOCK_NONE && guard_holds(start) ? record_of_guarded(start) : block;
}

static NOINLINE void *resize_in_place(void *start, size_t size, trace_id trace)
{
    struct shard *shard = table_lock(start);
    block_id id = table_find(start);

    if (id == 0) { /* another thread freed it, and it has left the quarantine */
        table_unlock(shard);
        return NULL;
    }
    if (!check_before_free(shard, block_of(id)))
        return NULL;

    struct block old = *block_of(id);
    count_freed(shard, block_of(id));
    table_remove(shard, id);
    table_unlock(shard);

    int saved = errno;
    unsigned char *resized = backing.realloc(start, size + REDZONE_BYTES);
    if (resized == NULL && quarantine_empty())
        resized = backing.realloc(start, size + REDZONE_BYTES);
    if (resized == NULL) {
        register_block(start, old.size, old.alloc_trace);
        return NULL;
    }
    errno = saved;
    if (size > old.size)
        pattern_fill_fresh(resized + old.size, size - old.size);
    register_block(resized, size, trace);
    return resized;
}

static bool is_left_to_allocator(size_t kept, size_t step)
{
    return kept >= NEVER_MOVED || (kept >= ALWAYS_MOVED && step < kept / SMALL_STEP);
}

static ALWAYS_INLINE void *resize(void *start, struct block old, struct request *request)
{
    size_t size = request->size, kept = size < old.size ? size : old.size;
    trace_id trace = trace_of_request(request);

    if (old.state == BLOCK_FREED)
        fault_freed_twice(old);
    if (request->method == BY_MALLOC && size >> BLOCK_SIZE_BITS == 0 && !guard_holds(start) &&
        is_left_to_allocator(kept, size + old.size - 2 * kept) && blocks_lock_resizing()) {
        void *resized = resize_in_place(start, size, trace);

        blocks_unlock_resizing();
        return resized;
    }

    void *moved = allocate(request, trace);
    if (moved != NULL) {
        memcpy(moved, start, kept);
        block_free(start, trace);
    }
    return moved;
}

void *block_allocate(struct request *request, void *old_start)
{
    if (old_start == NULL)
        return allocate(request, trace_of_request(request));

    struct block old = block_look_up(old_start);
    if (old.state != BLOCK_NONE)
        return resize(old_start, old, request);
    if (request->method == BY_MALLOCX)
        return backing.rallocx(old_start, request->size, request->flags);

    /* A block from behind the shim's back joins the table, so that what it points to is marked. */
    void *resized = backing.realloc(old_start, request->size);
    void *moved = resized == NULL ? NULL : allocate(request, trace_of_request(request));
    if (moved == NULL)
        return resized;
    memcpy(moved, resized, request->size);
    backing.free(resized);
    return moved;
}
