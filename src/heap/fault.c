#include "heap/internal.h"

#include "evidence/fault.h"
#include "evidence/signals.h"
#include "heap/heap.h"

#include <stdlib.h>

enum { GAP_LIMIT = 64 << 10 };

static atomic_flag has_reported = ATOMIC_FLAG_INIT;

static void report_and_abort(struct fault *fault, const struct block *block)
{
    struct stack_start here = STACK_START();

    if (atomic_flag_test_and_set_explicit(&has_reported, memory_order_relaxed))
        return;
    fault->flags |= JOURNAL_FAULT_OF_HEAP;
    fault->size = block->size;
    fault->object.made = block->alloc_trace;
    fault->lost = block->state == BLOCK_FREED ? block->free_trace_or_leak : NO_TRACE;
    fault->used = fault->moment == FOUND_AT_EXIT ? NO_TRACE : trace_at(&here);
    fault_report(fault);
    crash_is_explained();
    abort();
}

/* The block that ends nearest below one, or 0. Needs every shard. */
static block_id neighbour_below(const struct block *block)
{
    block_id id = 0;

    for (size_t gap = BLOCK_ALIGNMENT; id == 0 && gap <= GAP_LIMIT; gap += BLOCK_ALIGNMENT)
        id = table_holding((uintptr_t)block_start(block) - gap);
    return id;
}

/* A long overflow damages the blocks above its own, and a check may come to those first. Returns
 * whether it found such a source. */
static bool find_overflow_source(struct block *block, size_t *offset)
{
    const void *damaged = block_start(block);

    if (!table_can_be_locked())
        return false;
    table_lock_all();
    for (block_id id; (id = neighbour_below(block)) != 0 && redzone_is_overrun(block_of(id));) {
        *block = *block_of(id);
        *offset = pattern_damage(block);
    }
    table_unlock_all();
    return block_start(block) != damaged;
}

void fault_damaged(struct block block, size_t offset, enum fault_moment found,
                   const struct gcstress_event *point)
{
    if (find_overflow_source(&block, &offset) &&
        (found == FOUND_AT_FREE || found == FOUND_AT_RELEASE))
        found = FOUND_AT_NEIGHBOUR;

    bool freed = block.state == BLOCK_FREED;
    uint64_t until = timestamp_now(point), from = timestamp(&timestamps.intact);

    /* A parent's clock means nothing here. */
    if (block.since > from &&
        !trace_is_inherited(freed ? block.free_trace_or_leak : block.alloc_trace))
        from = block.since;
    report_and_abort(&(struct fault){.flags = JOURNAL_FAULT_WRITE | JOURNAL_FAULT_NOTICED,
                                     .class = freed ? FAULT_USE_AFTER_FREE : FAULT_OVERFLOW,
                                     .moment = found,
                                     .offset = offset,
                                     .window = {from < until ? from : until, until}},
                     &block);
}

void fault_freed_twice(struct block block)
{
    uint64_t now = timestamp_now(NULL);

    report_and_abort(
        &(struct fault){.class = FAULT_DOUBLE_FREE, .moment = FOUND_AT_FREE, .window = {now, now}},
        &block);
}
