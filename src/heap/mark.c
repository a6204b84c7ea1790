#include "heap/internal.h"

#include "evidence/trace.h"
#include "platform/arch/arch.h"
#include "platform/pages.h"
#include "platform/world/helper.h"

/* The link of a block that a root holds has the top bit, then the root's page as a place in
 * `root_pages`, then its word in that page. Place 0 stands for any root that is not known. */
#define FROM_ROOT (UINT32_C(1) << 31)
enum { WORDS_PER_PAGE = MIN_PAGE_BYTES / sizeof(uintptr_t), ROOT_PAGE_LIMIT = 1 << 17 };

enum { WORK_PER_BLOCK = 64, LOOK_AHEAD = 4 };

enum phase { FROM_ROOTS, FROM_YOUNG_BLOCKS, GROUPING_LEAKS };

static struct {
    block_id *ids;
    size_t taken, added;
    size_t reached; /* the first of them, from roots */
} queue;

static uintptr_t *root_pages;
static size_t root_page_count;

static enum phase phase;
static block_id holder; /* the block being read, or the leader while losing; 0 for the roots */
static size_t work;

static struct {
    const struct block *held;
    const uintptr_t *found;
} search;

bool mark_prepare(void)
{
    static struct growing_array array;

    queue.ids = array_reserve(&array, table_batches() * RECORDS_PER_BATCH * sizeof *queue.ids);
    if (root_pages == NULL)
        root_pages = pages_map(ROOT_PAGE_LIMIT * sizeof *root_pages);
    return queue.ids != NULL && root_pages != NULL;
}

bool link_is_root(block_id link)
{
    return link & FROM_ROOT;
}

uintptr_t link_root(block_id link)
{
    uintptr_t page = root_pages[(link - FROM_ROOT) / WORDS_PER_PAGE];

    return page == 0 ? 0 : page + link % WORDS_PER_PAGE * sizeof page;
}

static block_id link_from_root(uintptr_t root)
{
    uintptr_t page = root - root % MIN_PAGE_BYTES;

    if (root_pages[root_page_count - 1] != page) {
        if (root_page_count == ROOT_PAGE_LIMIT)
            return FROM_ROOT;
        root_pages[root_page_count++] = page;
    }
    return FROM_ROOT +
           (block_id)((root_page_count - 1) * WORDS_PER_PAGE + (root - page) / sizeof root);
}

static void mark(block_id id, block_id link)
{
    struct block *block = block_of(id);

    block->link = link;
    block->unreached = phase == GROUPING_LEAKS;
    queue.ids[queue.added++] = id;
    if (phase == FROM_YOUNG_BLOCKS && block->state == BLOCK_REACHED)
        block->state = BLOCK_NEW;
    if (phase == FROM_ROOTS && block->state != BLOCK_LOST)
        block->state = BLOCK_REACHED;
}

static void reach(uintptr_t address, uintptr_t from)
{
    block_id id = table_holding(address);

    if (id == 0 || !block_in_use(block_of(id)))
        return;

    struct block *block = block_of(id);
    if (block->link == 0) {
        /* A young block may be lost itself, so it brings back no block that is. */
        if (phase != FROM_YOUNG_BLOCKS || block->state != BLOCK_LOST)
            mark(id, holder != 0 ? holder : link_from_root(from));
    } else if (phase == GROUPING_LEAKS && block->unreached && block->link == id) {
        block->link = holder; /* an earlier leader joins this one, with all that hangs from it */
    }
}

static void read_words(uintptr_t from, uintptr_t to)
{
    work += to - from;
    for (from = ROUND_UP(from, sizeof from); from + sizeof from <= to; from += sizeof from) {
        uintptr_t word = *(const uintptr_t *)from;

        if (table_may_hold(word))
            reach(word, from);
    }
}

static void read_page(uintptr_t from, uintptr_t to)
{
    helper_try(read_words, from, to);
}

/* Only a whole page can be unreadable. */
static void read_block(const struct block *block)
{
    uintptr_t start = (uintptr_t)block_start(block);

    work += WORK_PER_BLOCK;
    if (block->size < MIN_PAGE_BYTES)
        read_words(start, start + block->size);
    else
        touched_pages_each(start, start + block->size, read_page);
}

static void drain(void)
{
    for (; queue.taken < queue.added; queue.taken++) {
        if (queue.taken + 2 * LOOK_AHEAD < queue.added) {
            __builtin_prefetch(block_of(queue.ids[queue.taken + 2 * LOOK_AHEAD]));
            __builtin_prefetch(block_start(block_of(queue.ids[queue.taken + LOOK_AHEAD])));
        }
        if (phase != GROUPING_LEAKS)
            holder = queue.ids[queue.taken];
        read_block(block_of(queue.ids[queue.taken]));
    }
    holder = 0;
}

static bool is_unmarked(const struct block *block)
{
    return block_in_use(block) && block->link == 0;
}

bool mark_heap(const struct world *world, struct marking *marking)
{
    block_id end = (block_id)(table_batches() * RECORDS_PER_BATCH);

    if (!roots_find(world, marking->own_frames))
        return false;
    queue.taken = queue.added = work = holder = 0;
    root_page_count = 1;

    phase = FROM_ROOTS;
    roots_each(ROOTS_GLOBAL, read_page);
    drain();
    roots_each(ROOTS_OTHER, read_page);
    drain();
    queue.reached = queue.added;

    /* An inherited block is the parent's to judge, and may have been held by one of its threads. */
    size_t in_use = 0;
    phase = FROM_YOUNG_BLOCKS;
    for (block_id id = RECORDS_PER_BATCH; id < end; id++) {
        const struct block *block = block_of(id);

        in_use += block_in_use(block);
        if (is_unmarked(block) &&
            (block->since >= marking->young_since || trace_is_inherited(block->alloc_trace)))
            mark(id, FROM_ROOT);
    }
    drain();

    phase = GROUPING_LEAKS;
    for (block_id id = RECORDS_PER_BATCH; id < end && queue.added < in_use; id++) {
        if (is_unmarked(block_of(id))) {
            mark(id, holder = id);
            drain();
        }
    }
    marking->work = work + end * sizeof(struct block);
    return true;
}

const block_id *mark_reached(size_t *count)
{
    *count = queue.reached;
    return queue.ids;
}

block_id mark_leader(block_id id)
{
    block_id leader = id;

    while (block_of(leader)->link != leader)
        leader = block_of(leader)->link;
    for (block_id next; id != leader; id = next) {
        next = block_of(id)->link;
        block_of(id)->link = leader;
    }
    return leader;
}

static void search_words(uintptr_t from, uintptr_t to)
{
    for (; from + sizeof from <= to && search.found == NULL; from += sizeof from)
        if (block_holds(search.held, *(const uintptr_t *)from))
            search.found = (const uintptr_t *)from;
}

static void search_page(uintptr_t from, uintptr_t to)
{
    helper_try(search_words, from, to);
}

const uintptr_t *mark_pointer_to(const struct block *from, const struct block *held)
{
    uintptr_t start = (uintptr_t)block_start(from);

    search.held = held;
    search.found = NULL;
    touched_pages_each(start, start + from->size, search_page);
    return search.found;
}
