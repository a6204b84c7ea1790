#include "allocator/purge.h"

#include "allocator/backing.h"
#include "platform/pages.h"
#include "platform/stack/stack.h"

#include <malloc.h>
#include <stdatomic.h>

/* MALLCTL_ARENAS_ALL, since jemalloc 5.0. */
#define ALL_ARENAS "4096"

/* The cost of a purge is counted in steps. A step is a visit to one of glibc's free chunks or one
 * of mimalloc's pages. */
enum {
    STEPS_PER_POINT = 32, /* paid by each point, so a heap this small is always purged */
    BYTES_PER_STEP = 512,
    STEPS_PER_MADVISE = 16,
    PAGES_PER_STEP = 32, /* pages that the kernel walks in a madvise */
};

typedef bool mi_visitor(const void *heap, const void *area, void *block, size_t size, void *data);

/* The backing allocator's functions; NULL where it lacks one. */
static struct {
    int (*malloc_trim)(size_t keep);
    struct mallinfo2 (*mallinfo2)(void);
    int (*mallctl)(const char *name, void *old, size_t *old_size, void *fresh, size_t size);
    void (*MallocExtension_MarkThreadIdle)(void);
    void (*MallocExtension_ReleaseFreeMemory)(void);
    void (*mi_collect)(bool force);
    void *(*mi_heap_get_default)(void);
    bool (*mi_heap_visit_blocks)(const void *heap, bool blocks, mi_visitor *visit, void *data);
} api;

/* Purges, and returns the cost in steps. */
static uint64_t (*purge_allocator)(void);

static _Atomic int64_t debt; /* relaxed: a race only moves one purge */
static THREAD_LOCAL bool held;

/* malloc_trim looks at every free chunk, and calls madvise on each that holds a whole page. */
static uint64_t purge_by_trimming(void)
{
    api.malloc_trim(0);
    if (!api.mallinfo2)
        return 0;

    struct mallinfo2 heap = api.mallinfo2();
    size_t chunks = heap.ordblks, pages = heap.fordblks / page_size();
    return chunks + (chunks < pages ? chunks : pages) * STEPS_PER_MADVISE + pages / PAGES_PER_STEP;
}

/* jemalloc and tcmalloc look only at what was freed since the last purge, so they leave no debt. */
static uint64_t purge_jemalloc(void)
{
    api.mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
    api.mallctl("arena." ALL_ARENAS ".purge", NULL, NULL, NULL, 0);
    return 0;
}

static uint64_t purge_tcmalloc(void)
{
    if (api.MallocExtension_MarkThreadIdle)
        api.MallocExtension_MarkThreadIdle();
    api.MallocExtension_ReleaseFreeMemory();
    return 0;
}

static bool count_page(const void *heap, const void *area, void *block, size_t size, void *pages)
{
    (void)heap, (void)area, (void)block, (void)size;
    ++*(uint64_t *)pages;
    return true;
}

/* mi_collect looks at every page of the calling thread's heap. */
static uint64_t purge_mimalloc(void)
{
    uint64_t pages = 0;

    api.mi_collect(true);
    if (api.mi_heap_get_default && api.mi_heap_visit_blocks)
        api.mi_heap_visit_blocks(api.mi_heap_get_default(), false, count_page, &pages);
    return pages;
}

#define BIND(field, name) (api.field = (__typeof__(api.field))module_symbol(&backing_module, name))
#define BIND_OWN_NAME(field) BIND(field, #field)

bool purge_start(void)
{
    switch (backing_family()) {
    case FAMILY_JEMALLOC:
        purge_allocator = purge_jemalloc;
        return BIND_OWN_NAME(mallctl) != NULL;
    case FAMILY_TCMALLOC:
        purge_allocator = purge_tcmalloc;
        BIND_OWN_NAME(MallocExtension_MarkThreadIdle);
        return BIND_OWN_NAME(MallocExtension_ReleaseFreeMemory) != NULL;
    case FAMILY_MIMALLOC:
        purge_allocator = purge_mimalloc;
        /* Since mimalloc 3.2, a thread's own heap is called a theap. */
        if (BIND(mi_heap_get_default, "mi_theap_get_default"))
            BIND(mi_heap_visit_blocks, "mi_theap_visit_blocks");
        else if (BIND_OWN_NAME(mi_heap_get_default))
            BIND_OWN_NAME(mi_heap_visit_blocks);
        return BIND_OWN_NAME(mi_collect) != NULL;
    default:
        purge_allocator = purge_by_trimming;
        BIND_OWN_NAME(mallinfo2);
        return BIND_OWN_NAME(malloc_trim) != NULL;
    }
}

void purge_hold(void)
{
    held = true;
}

void purge_release(void)
{
    held = false;
}

/* An allocator may reach malloc with its own lock held: jemalloc starts a background thread under
 * its control lock, and libc allocates for that thread. */
static bool allocator_is_calling(void)
{
    return backing_family() != FAMILY_GLIBC && module_holds(&backing_module, program_caller(NULL));
}

void purge(uint64_t bytes)
{
    int64_t owed = atomic_load_explicit(&debt, memory_order_relaxed);
    int64_t payment = STEPS_PER_POINT + (int64_t)(bytes / BYTES_PER_STEP);

    if (owed > 0)
        atomic_fetch_sub_explicit(&debt, payment < owed ? payment : owed, memory_order_relaxed);
    if (payment < owed || held || allocator_is_calling())
        return;
    atomic_fetch_add_explicit(&debt, (int64_t)purge_allocator(), memory_order_relaxed);
}
