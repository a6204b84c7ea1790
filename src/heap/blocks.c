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
    resizing = pages_map_unforked(sizeof *resizing);
    return resizing != NULL;
}

bool blocks_are_all_recorded(void)
{
    return !unrecorded;
}

bool blocks_hold_resizing(void)
{
    if (holds_resizing || table_is_entered())
        return false;
    holds_resizing = true;
    lock_take(resizing);
    return true;
}

void blocks_allow_resizing(void)
{
    lock_release(resizing);
    holds_resizing = false;
}

static ALWAYS_INLINE void *ask_backing(struct request *request, size_t size)
{
    void *start = NULL;

    switch (request->way) {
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
static ALWAYS_INLINE void enter(unsigned char *start, size_t size, trace_id origin)
{
    redzone_write(start, size);

    struct shard *shard = table_lock(start);
    bool added = table_add(shard, start, size, origin, moment(&moments.point));
    table_unlock(shard);
    if (added) {
        trace_count_allocated(origin, size);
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

static NOINLINE void *allocate_guarded(const struct request *request, trace_id origin)
{
    bool is_plain = request->way == BY_MALLOC || request->way == BY_CALLOC;
    unsigned char *start = is_plain && options.poison.number != POISON_OFF
                               ? sampled_allocate(request->size, origin)
                               : NULL;

    if (start != NULL && request->way == BY_MALLOC)
        pattern_fill_fresh(start, request->size);
    if (start != NULL)
        enter(start, request->size, origin);
    return start;
}

static ALWAYS_INLINE void *allocate(struct request *request, trace_id origin)
{
    size_t size = request->size;

    /* An arena that the program names may be reset or destroyed with its blocks in it. */
    if (UNLIKELY(size >> BLOCK_SIZE_BITS != 0 || table_is_entered() ||
                 request->flags >> MALLOCX_ARENA_SHIFT != 0))
        return ask_backing(request, size);

    if (UNLIKELY(highest.is_due))
        check_highest();

    unsigned char *start = UNLIKELY(verifying()) ? allocate_guarded(request, origin) : NULL;
    if (UNLIKELY(start != NULL))
        return start;

    int saved = errno;
    start = ask_backing(request, size + REDZONE_BYTES);
    if (UNLIKELY(start == NULL)) {
        if ((request->error != 0 ? request->error : errno) == EINVAL || !quarantine_empty() ||
            (start = ask_backing(request, size + REDZONE_BYTES)) == NULL)
            return NULL;
        errno = saved;
    }
    if (request->way != BY_CALLOC && !(request->flags & MALLOCX_ZERO))
        pattern_fill_fresh(start, size);
    enter(start, size, origin);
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
    trace_count_freed(block->origin, block->size);
}

/* Whether a block may be freed. If not, this has unlocked the shard and told of the fault. */
static ALWAYS_INLINE bool is_sound(struct shard *shard, const struct block *record)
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
static NOINLINE struct block recall_guarded(const void *start)
{
    struct guarded_block found;

    if (!guard_find(start, &found) || found.start != start)
        abort(); /* as the allocator would, given an address that is no block */
    return (struct block){.granule =
                              (uintptr_t)start / BLOCK_ALIGNMENT % (UINT64_C(1) << GRANULE_BITS),
                          .origin = found.made % (1 << TRACE_BITS),
                          .size = found.size % (UINT64_C(1) << BLOCK_SIZE_BITS),
                          .fate = found.freed % (1 << TRACE_BITS),
                          .state = found.is_freed ? BLOCK_FREED : BLOCK_NEW};
}

static NOINLINE void retire_guarded(void *start, trace_id origin)
{
    if (!guard_free(start, origin, NULL))
        fault_freed_twice(recall_guarded(start));
}

void block_retire(void *start, trace_id origin)
{
    struct shard *shard = table_lock(start);
    block_id id = table_find(start);

    if (id == 0) {
        table_unlock(shard);
        if (guard_holds(start))
            retire_guarded(start, origin);
        else
            backing.free(start);
        return;
    }

    struct block *block = block_of(id);
    if (!is_sound(shard, block))
        return;

    size_t weight = pattern_weight(block);
    count_freed(shard, block);
    if (UNLIKELY(guard_holds(start))) {
        table_remove(shard, id);
        table_unlock(shard);
        retire_guarded(start, origin);
        return;
    }
    pattern_fill_freed(block);
    atomic_signal_fence(memory_order_seq_cst); /* for a child that is forked meanwhile */
    block->state = BLOCK_FREED;
    block->link = 0;
    block->fate = origin % (1 << TRACE_BITS);
    block->since = moment(&moments.point);
    table_unlock(shard);
    quarantine_add(id, weight);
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
    return block.state == BLOCK_NONE && guard_holds(start) ? recall_guarded(start) : block;
}

static NOINLINE void *resize_in_place(void *start, size_t size, trace_id origin)
{
    struct shard *shard = table_lock(start);
    block_id id = table_find(start);

    if (id == 0) { /* another thread freed it, and it has left the quarantine */
        table_unlock(shard);
        return NULL;
    }
    if (!is_sound(shard, block_of(id)))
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
        enter(start, old.size, old.origin);
        return NULL;
    }
    errno = saved;
    if (size > old.size)
        pattern_fill_fresh(resized + old.size, size - old.size);
    enter(resized, size, origin);
    return resized;
}

static bool is_left_to_allocator(size_t kept, size_t step)
{
    return kept >= NEVER_MOVED || (kept >= ALWAYS_MOVED && step < kept / SMALL_STEP);
}

static ALWAYS_INLINE void *resize(void *start, struct block old, struct request *request)
{
    size_t size = request->size, kept = size < old.size ? size : old.size;
    trace_id origin = trace_of_request(request);

    if (old.state == BLOCK_FREED)
        fault_freed_twice(old);
    if (request->way == BY_MALLOC && size >> BLOCK_SIZE_BITS == 0 && !guard_holds(start) &&
        is_left_to_allocator(kept, size + old.size - 2 * kept) && blocks_hold_resizing()) {
        void *resized = resize_in_place(start, size, origin);

        blocks_allow_resizing();
        return resized;
    }

    void *moved = allocate(request, origin);
    if (moved != NULL) {
        memcpy(moved, start, kept);
        block_retire(start, origin);
    }
    return moved;
}

void *block_serve(struct request *request, void *old_start)
{
    if (old_start == NULL)
        return allocate(request, trace_of_request(request));

    struct block old = block_look_up(old_start);
    if (old.state != BLOCK_NONE)
        return resize(old_start, old, request);
    if (request->way == BY_MALLOCX)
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
