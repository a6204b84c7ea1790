#include "heap/fault.h"

#include "core/debugger.h"
#include "heap/moments.h"
#include "heap/origin.h"
#include "heap/pattern.h"
#include "journal/writer.h"
#include "platform/elf/module.h"
#include "platform/message.h"
#include "platform/text.h"

#include <stdlib.h>

enum { NAME_LIMIT = 64, GAP_LIMIT = 64 << 10 };

static atomic_flag told = ATOMIC_FLAG_INIT;

static void add_origin(struct text *line, const char *verb, origin_id id)
{
    const struct origin *origin = origin_of(id);
    struct module module;

    if (origin->depth == 0 || !module_at(origin->frames[0], &module))
        return;
    text_add(line, verb);
    text_add_escaped(line, module.name, NAME_LIMIT);
    text_add(line, "+0x");
    text_add_hex(line, (uintptr_t)origin->frames[0] - module.bias);
}

static void tell(const struct journal_fault *fault, const struct block *block)
{
    static char buffer[MESSAGE_LIMIT]; /* the stack may be small */
    struct text line = TEXT_IN(buffer);

    text_add(&line, fault_kind_name(fault->kind));
    text_add(&line, fault->kind == FAULT_DOUBLE_FREE ? ": a second free" : ": a write");
    text_add(&line, " at offset ");
    text_add_number(&line, fault->offset);
    text_add(&line, " of a block of ");
    text_add_number(&line, fault->size);
    text_add(&line, fault->size == 1 ? " byte, between clock " : " bytes, between clock ");
    text_add_number(&line, fault->window.from);
    text_add(&line, " and ");
    text_add_number(&line, fault->window.until);
    text_add(&line, ", found ");
    text_add(&line, fault_moment_name(fault->moment));
    add_origin(&line, "; allocated at ", block->origin);
    if (block->state == BLOCK_FREED)
        add_origin(&line, ", freed at ", block->fate);
    if (!journal_on_disk)
        text_add(&line, "; for source lines, use gcstress run --collector heap");
    message_write(buffer);
}

static void end_with(struct journal_fault fault, const struct block *block)
{
    struct stack_start here = STACK_START();

    if (atomic_flag_test_and_set_explicit(&told, memory_order_relaxed))
        return;
    fault.size = block->size;
    fault.allocated = origin_ref(block->origin);
    fault.freed = block->state == BLOCK_FREED ? origin_ref(block->fate) : 0;
    fault.noticed = fault.moment == FOUND_AT_EXIT ? 0 : origin_ref(origin_at(&here));

    struct journal_fault *record = journal_add(sizeof *record);
    if (record != NULL) {
        fault.record = record->record;
        *record = fault;
        journal_commit(&record->record, JOURNAL_FAULT);
    }
    tell(&fault, block);
    debugger_await();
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
static bool trace_to_source(struct block *block, size_t *offset)
{
    const void *damaged = block_start(block);

    if (!table_can_be_locked())
        return false;
    table_lock_all();
    for (block_id id; (id = neighbour_below(block)) != 0 && guard_is_overrun(block_of(id));) {
        *block = *block_of(id);
        *offset = pattern_damage(block);
    }
    table_unlock_all();
    return block_start(block) != damaged;
}

void fault_damaged(struct block block, size_t offset, enum fault_moment found,
                   const struct gcstress_event *point)
{
    if (trace_to_source(&block, &offset) && (found == FOUND_AT_FREE || found == FOUND_AT_RELEASE))
        found = FOUND_AT_NEIGHBOUR;

    bool freed = block.state == BLOCK_FREED;
    uint64_t until = moment_now(point), from = moment(&moments.intact);

    /* A parent's clock means nothing here. */
    if (block.since > from && !origin_is_inherited(freed ? block.fate : block.origin))
        from = block.since;
    end_with((struct journal_fault){.kind = freed ? FAULT_USE_AFTER_FREE : FAULT_OVERFLOW,
                                    .moment = found,
                                    .offset = offset,
                                    .window = {from < until ? from : until, until}},
             &block);
}

void fault_freed_twice(struct block block)
{
    uint64_t now = moment_now(NULL);

    end_with((struct journal_fault){.kind = FAULT_DOUBLE_FREE,
                                    .moment = FOUND_AT_FREE,
                                    .window = {now, now}},
             &block);
}
