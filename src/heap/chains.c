#include "heap/internal.h"

#include "evidence/trace.h"
#include "journal/writer.h"

#include <string.h>

enum { END_LINKS = JOURNAL_CHAIN_LINKS / 2 };

/* Until they are recorded, a link's `stack` is the id of a trace and a global is an address. */
static struct journal_chain chains[JOURNAL_CHAINS_KEPT];
static size_t chain_count;
static uint64_t reached_bytes;

static struct journal_chains *latest, *peak;
static uint64_t peak_bytes;

static void tally_by_trace(void)
{
    size_t count;
    const block_id *reached = mark_reached(&count);

    for (trace_id id = 0; id < trace_count(); id++)
        if (trace_of(id) != NULL)
            trace_of(id)->held = (struct journal_tally){0};
    reached_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const struct block *block = block_of(reached[i]);
        struct trace *trace = trace_of(block->alloc_trace);

        if (trace->held.blocks++ == 0 || block->size > block_of(trace->example)->size)
            trace->example = reached[i];
        trace->held.bytes += block->size;
        reached_bytes += block->size;
    }
}

static size_t choose_largest(const struct trace *largest[JOURNAL_CHAINS_KEPT])
{
    size_t count = 0;

    for (trace_id id = 0; id < trace_count(); id++) {
        const struct trace *trace = trace_of(id);

        if (trace == NULL || trace->held.bytes == 0)
            continue;

        size_t place = count < JOURNAL_CHAINS_KEPT ? count++ : count;
        for (; place > 0 && largest[place - 1]->held.bytes < trace->held.bytes; place--)
            if (place < JOURNAL_CHAINS_KEPT)
                largest[place] = largest[place - 1];
        if (place < JOURNAL_CHAINS_KEPT)
            largest[place] = trace;
    }
    return count;
}

static size_t chain_length(const struct block *block)
{
    size_t length = 1;

    for (; !link_is_root(block->link); block = block_of(block->link))
        length++;
    return length;
}

/* Where the block at a position is kept, or NULL in the middle of a long chain. */
static struct journal_link *link_at(struct journal_chain *chain, size_t position)
{
    if (position < END_LINKS || chain->length <= JOURNAL_CHAIN_LINKS)
        return &chain->links[position];
    if (chain->length - position <= END_LINKS)
        return &chain->links[JOURNAL_CHAIN_LINKS - (chain->length - position)];
    return NULL;
}

static void describe(struct journal_link *link, const struct block *block, const uintptr_t *pointer)
{
    link->size = block->size;
    link->stack = block->alloc_trace;
    link->entered = pointer == NULL ? 0 : *pointer - (uintptr_t)block_start(block);
}

static void build_chain(struct journal_chain *chain, const struct trace *trace)
{
    const struct block *block = block_of(trace->example);

    *chain = (struct journal_chain){.held = trace->held, .length = chain_length(block)};
    for (size_t position = chain->length - 1; position > 0; position--) {
        const struct block *holder = block_of(block->link);
        struct journal_link *link = link_at(chain, position),
                            *before = link_at(chain, position - 1);
        const uintptr_t *pointer =
            link != NULL || before != NULL ? mark_pointer_to(holder, block) : NULL;

        if (link != NULL)
            describe(link, block, pointer);
        if (before != NULL && pointer != NULL)
            before->left = (uintptr_t)pointer - (uintptr_t)block_start(holder);
        block = holder;
    }
    chain->root = root_describe(link_root(block->link));
    describe(&chain->links[0], block, (const uintptr_t *)link_root(block->link));
}

void chains_find(void)
{
    static const struct trace *largest[JOURNAL_CHAINS_KEPT];

    tally_by_trace();
    chain_count = choose_largest(largest);
    for (size_t i = 0; i < chain_count; i++)
        build_chain(&chains[i], largest[i]);
}

static void rewrite(struct journal_chains **kept, const struct journal_snapshot *snapshot)
{
    if (*kept == NULL && (*kept = journal_add(sizeof **kept)) != NULL)
        journal_commit(&(*kept)->record, JOURNAL_CHAINS);

    struct journal_chains *record = *kept;
    if (record == NULL)
        return;
    record->number = 0;
    atomic_signal_fence(memory_order_seq_cst); /* in case the process is killed meanwhile */
    record->clock = snapshot->clock;
    record->count = chain_count;
    memcpy(record->chains, chains, chain_count * sizeof *chains);
    atomic_signal_fence(memory_order_seq_cst);
    record->number = snapshot->number;
}

void chains_record(const struct journal_snapshot *snapshot)
{
    for (struct journal_chain *chain = chains; chain < chains + chain_count; chain++) {
        if (chain->root.kind == ROOT_GLOBAL)
            chain->root.place = location_of((const void *)chain->root.place);
        for (size_t i = 0; i < chain->length && i < JOURNAL_CHAIN_LINKS; i++)
            chain->links[i].stack = trace_ref(chain->links[i].stack);
    }
    rewrite(&latest, snapshot);
    if (reached_bytes >= peak_bytes) {
        peak_bytes = reached_bytes;
        rewrite(&peak, snapshot);
    }
}

void chains_forked(void)
{
    latest = peak = NULL;
    peak_bytes = 0;
}
