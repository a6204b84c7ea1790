#include "heap/internal.h"

#include "evidence/trace.h"
#include "journal/writer.h"
#include "platform/arch/arch.h"
#include "platform/map.h"
#include "platform/pages.h"

#include <string.h>

enum { LEAK_LIMIT = 1 << TRACE_BITS };

/* A lost block's `free_trace_or_leak` is a place in `records`; 0 if it has no record. */
static struct journal_leak **records;
static struct growing_array array; /* of those */
static size_t count = 1;
static struct map indices; /* by the origins of a block and of its leader */

static journal_ref function_ref(trace_id trace)
{
    const char *function = trace == NO_TRACE ? NULL : trace_of(trace)->function;

    return function != NULL ? journal_text(function, strlen(function)) : 0;
}

static size_t record_index(const struct block *block, const struct block *leader,
                           struct journal_window window)
{
    /* A block that hangs from another of its own stack belongs to the same leak. */
    uint64_t key = hash_number(0, (uint64_t)leader->alloc_trace << TRACE_BITS | block->alloc_trace);
    size_t index = map_get(&indices, key);

    if (index != 0 || !journal_on_disk)
        return index;

    struct journal_leak **grown = array_reserve(&array, (count + 1) * sizeof *records);
    if (grown != NULL)
        records = grown;
    if (grown == NULL || count == LEAK_LIMIT || !journal_has_room(MIN_PAGE_BYTES) ||
        (records[count] = journal_add(sizeof(struct journal_named_leak))) == NULL ||
        !map_put(&indices, key, count)) {
        journal_note("the journal had no room for every leak");
        return 0;
    }

    struct journal_leak *record = records[count];
    record->stack = trace_ref(block->alloc_trace);
    record->holder = leader->alloc_trace == block->alloc_trace ? 0 : trace_ref(leader->alloc_trace);
    record->first = window;

    struct journal_named_leak *named = (struct journal_named_leak *)record;
    named->function = function_ref(block->alloc_trace);
    named->holder_function = record->holder == 0 ? 0 : function_ref(leader->alloc_trace);
    journal_commit(&record->record, JOURNAL_LEAK);
    return count++;
}

void leak_add(struct block *block, const struct block *leader, struct journal_window window)
{
    size_t index = record_index(block, leader, window);

    block->state = BLOCK_LOST;
    block->free_trace_or_leak = index % LEAK_LIMIT;
    if (index == 0)
        return;

    struct journal_leak *record = records[index];
    if (record->lost.blocks == 0 ||
        (record->first.until == window.until && record->first.from > window.from))
        record->first = window;
    record->until = window.until;
    tally_block(&record->lost, block->size);
}

void leak_recover(struct block *block)
{
    block->state = BLOCK_NEW;
    if (block->free_trace_or_leak == 0 || trace_is_inherited(block->alloc_trace))
        return;

    /* Threads in other shards may do the same. Only a reader of the file looks at these. */
    struct journal_leak *record = records[block->free_trace_or_leak];
    __atomic_fetch_sub(&record->lost.blocks, 1, __ATOMIC_RELAXED);
    __atomic_fetch_sub(&record->lost.bytes, block->size, __ATOMIC_RELAXED);
    __atomic_fetch_add(&record->recovered, 1, __ATOMIC_RELAXED);
}

void leaks_forked(void)
{
    indices = (struct map){0};
    count = 1;
}
