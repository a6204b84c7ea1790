#include "collectors/python/requests.h"

#include "collectors/python/container_hook.h"
#include "collectors/python/free_lists.h"
#include "collectors/python/generations.h"
#include "collectors/python/interpreter.h"
#include "collectors/python/places.h"
#include "collectors/python/poisoned.h"
#include "collectors/python/thinning.h"
#include "core/charge.h"
#include "core/visit.h"
#include "evidence/poison.h"
#include "journal/writer.h"

#include <string.h>

/* Work that waits for a request, where the GIL is held and Python is known to be running. */
enum { CHORE_OPEN = 1 << 0, CHORE_CLOSE_FREE_LISTS = 1 << 1 };

struct domain {
    struct py_allocator found, inner;
};

static struct domain memory_domain, object_domain;
static bool joined, is_replaced;
static bool own_blocks_exist;   /* of CPython's allocator; they outlive Py_Finalize */
static _Atomic unsigned chores; /* relaxed: a flag carries no data, and a late one does no harm */

static NOINLINE void do_chores(void)
{
    if (!python_runs_here())
        return;

    unsigned taken = atomic_exchange_explicit(&chores, 0, memory_order_relaxed);

    uncounted_begin();
    if (taken & CHORE_OPEN) {
        python_generations_find();
        python_places_open();
    }
    if (taken & CHORE_CLOSE_FREE_LISTS && python_generations)
        python_free_lists_close();
    uncounted_end();
}

static ALWAYS_INLINE void check_container_hook(void)
{
    if (UNLIKELY(python_container_hook != HOOK_OFF))
        python_container_hook_check();
}

/* A hunt makes every request a point, and most of them lead to no visit. Those only add to the
 * collection that is due already, so they are charged together with the next that may matter. */
static THREAD_LOCAL struct {
    size_t bytes;
    int requests;
} uncharged;

static bool may_charge_later(size_t size)
{
    return python_is_hunted && size <= SLAB_LIMIT && visit_multiples_due() != 0 &&
           !this_thread.uncounted && python_generations && python_is_main() &&
           python.Py_IsInitialized() && python_thinning_skips();
}

/* Returns whether the request may lead to a visit. */
static ALWAYS_INLINE bool request_begin(size_t size)
{
    check_container_hook();

    bool is_skipped = may_charge_later(size);

    if (is_skipped) {
        uncharged.bytes += size;
        uncharged.requests++;
    } else {
        if (UNLIKELY(uncharged.requests > 0) && !this_thread.uncounted) {
            charge(uncharged.bytes, NULL);
            if (this_thread.own_lease)
                lease_add_requests(this_thread.own_lease, uncharged.requests - 1);
            uncharged.bytes = 0;
            uncharged.requests = 0;
        }
        charge(size, NULL);
    }
    uncounted_begin();
    return !is_skipped;
}

static ALWAYS_INLINE void *request_end(void *block, size_t size, bool may_visit, bool new_object)
{
    uncounted_end();
    if (UNLIKELY(!block))
        return NULL;
    if (UNLIKELY(atomic_load_explicit(&chores, memory_order_relaxed)))
        do_chores();
    else if (may_visit && visit_is_due())
        python_places_seek(size, new_object);
    return block;
}

static void *on_malloc(void *context, size_t size)
{
    const struct py_allocator *inner = &((struct domain *)context)->inner;
    bool may_visit = request_begin(size);

    return request_end(inner->malloc(inner->context, size), size, may_visit,
                       context == &object_domain);
}

/* CPython has already refused a product that overflows. */
static void *on_calloc(void *context, size_t count, size_t size)
{
    const struct py_allocator *inner = &((struct domain *)context)->inner;
    bool may_visit = request_begin(count * size);

    return request_end(inner->calloc(inner->context, count, size), count * size, may_visit, false);
}

static void *on_realloc(void *context, void *block, size_t size)
{
    const struct py_allocator *inner = &((struct domain *)context)->inner;
    bool may_visit = request_begin(size);

    return request_end(inner->realloc(inner->context, block, size), size, may_visit, false);
}

static void on_free(void *context, void *block)
{
    const struct py_allocator *inner = &((struct domain *)context)->inner;

    check_container_hook();
    inner->free(inner->context, block);
}

/* The debug allocators fill blocks by themselves, and the program's own is not ours to replace. */
static bool may_replace_allocator(bool untouched)
{
    if (!poisoning || !python_has_generations() || !python._PyMem_GetCurrentAllocatorName)
        return false;

    const char *name = python._PyMem_GetCurrentAllocatorName();

    if (name && strstr(name, "debug"))
        return false;
    /* 3.11 lets a program take blocks before it initializes Python. */
    if (python_layout->collects_in_requests && python._Py_GetAllocatedBlocks)
        untouched = untouched && python._Py_GetAllocatedBlocks() == 0;
    if (name && untouched && !own_blocks_exist)
        return true;
    journal_note("Python's objects get no poison, since the program set or used their allocator"
                 " before the library could");
    return false;
}

bool python_is_object_domain(const void *context)
{
    return context == &object_domain;
}

static void join(enum py_domain which, struct domain *domain, bool replace)
{
    struct py_allocator ours = {domain, on_malloc, on_calloc, on_realloc, on_free};

    python.PyMem_GetAllocator(which, &domain->found);
    domain->inner = replace ? python_poisoned : domain->found;
    if (replace)
        domain->inner.context = domain;
    python.PyMem_SetAllocator(which, &ours);
}

void python_requests_join(bool untouched)
{
    atomic_fetch_or_explicit(&chores, CHORE_OPEN, memory_order_relaxed);
    /* Only an allocator of CPython's own has a name, so with one the domains have been reset. */
    if (joined && !(is_replaced && python._PyMem_GetCurrentAllocatorName()))
        return;

    /* Blocks from slabs outlive Py_Finalize too, and no other allocator can free them. */
    bool replace = is_replaced || may_replace_allocator(untouched);

    join(PY_DOMAIN_MEM, &memory_domain, replace);
    join(PY_DOMAIN_OBJ, &object_domain, replace);
    own_blocks_exist |= !replace;
    is_replaced = replace;
    joined = true;
}

static bool is_outermost(enum py_domain which)
{
    struct py_allocator outermost;

    python.PyMem_GetAllocator(which, &outermost);
    return outermost.malloc == on_malloc;
}

void python_requests_leave(void)
{
    /* A hook of the program's own would go on calling us. */
    if (is_replaced || !is_outermost(PY_DOMAIN_MEM) || !is_outermost(PY_DOMAIN_OBJ))
        return;
    python.PyMem_SetAllocator(PY_DOMAIN_MEM, &memory_domain.found);
    python.PyMem_SetAllocator(PY_DOMAIN_OBJ, &object_domain.found);
    joined = false;
}

void python_requests_expect_extension(void)
{
    if (poisoning)
        atomic_fetch_or_explicit(&chores, CHORE_CLOSE_FREE_LISTS, memory_order_relaxed);
}
