#include "collectors/boehm/boehm.h"

#include "collectors/collector.h"
#include "core/charge.h"
#include "core/visit.h"
#include "evidence/verifier.h"
#include "journal/writer.h"
#include "platform/elf/hook.h"
#include "platform/stack/stack.h"

#include <errno.h>
#include <string.h>
#include <wchar.h>

enum {
#define ALLOCATOR(name, ...) HOOK_##name,
#include "collectors/boehm/allocators.def"
#undef ALLOCATOR
    HOOK_GC_malloc_many,
    HOOK_GC_generic_malloc_many,
    HOOKS
};

static struct hook hooks[HOOKS];

/* How far out an extension of Guile is sought: for a site's own place, and for a call that the site
 * lies in, as when the extension calls back into Scheme. */
enum { SITE_FRAMES = 8, CALL_FRAMES = 24 };

/* A hunt prices collections by the number of live objects, which libgc does not count. */
enum { TYPICAL_OBJECT_BYTES = 64 };

/* The latest place in an extension on this thread, until a visit is made outside its call. */
static THREAD_LOCAL const void *latest_call;

/* Programs allocate through helpers of their own, so a site takes in the helper's caller. An
 * extension of Guile lies further out, behind Guile's functions. */
static void find_place(struct place *place, const struct stack_start *start)
{
    const void *frames[CALL_FRAMES];
    size_t depth = extension_holds(place->native) ? 2 : latest_call ? CALL_FRAMES : SITE_FRAMES;
    size_t count = stack_capture(start, frames, depth), found = 0;

    while (found < count && !extension_holds(frames[found]))
        found++;
    if (found < count && found < SITE_FRAMES) {
        place->native = latest_call = frames[found];
        place->native_caller =
            found + 1 < count && found + 1 < SITE_FRAMES ? frames[found + 1] : NULL;
        return;
    }
    place->native_caller = count > 1 ? frames[1] : NULL;
    place->call_has_returned = found == count;
    place->call = found < count ? frames[found] : latest_call;
    latest_call = found < count ? frames[found] : NULL;
}

static NOINLINE bool admit(struct visit *visit, const void *caller)
{
    struct place place = {.native = caller};

    if (sites_wanted()) {
        struct stack_start start = STACK_START();

        find_place(&place, &start);
        journal_count_live((boehm.GC_get_heap_size() - boehm.GC_get_free_bytes()) /
                           TYPICAL_OBJECT_BYTES);
    }
    return visit_admit(visit, &place);
}

/* libgc scans every library's data for pointers. Ours hold the ends of mappings, and one of libgc's
 * objects may start at such an address. */
static void exclude_own_data(void)
{
    static atomic_bool excluded;

    /* Only picks the thread that goes on; libgc's lock orders the rest. */
    if (!atomic_exchange_explicit(&excluded, true, memory_order_relaxed))
        boehm.GC_exclude_static_roots(module_self()->start, module_self()->end);
}

/* GC_gcollect also runs the program's finalizers, or its notifier. Their requests count, but do
 * not collect: each collection would call the notifier again. */
static bool collect(void *unused)
{
    size_t before = boehm.GC_get_gc_no();

    (void)unused;
    exclude_own_data();
    dead_objects_watch();
    gcstress_pause();
    uncounted_end();
    scrub_dead_stack();
    boehm.GC_gcollect();

    /* The program's stop function may have refused. */
    bool has_collected = boehm.GC_get_gc_no() != before;

    boehm_guard_dead();
    uncounted_begin();
    gcstress_resume();
    return has_collected;
}

static NOINLINE void visit_caller(const void *caller)
{
    int saved = errno;
    struct visit visit;

    /* Admit before waiting for the lock, or the thread that holds it takes this visit too. */
    if (boehm_is_running() && admit(&visit, caller) && boehm_may_collect_here())
        collector_run(&visit, collect, NULL);
    errno = saved;
}

static ALWAYS_INLINE void before_allocating(size_t size, const void *caller)
{
    charge(size, caller);
    if (UNLIKELY(visit_is_due())) {
        /* The visit's own frame will be scanned too, gaps and all. */
        scrub_dead_stack();
        visit_caller(caller);
    }
}

static size_t string_bytes(uintptr_t string, size_t limit)
{
    if (!string)
        return 0;
    return 1 + (limit == SIZE_MAX ? strlen((char *)string) : strnlen((char *)string, limit));
}

static size_t wide_string_bytes(uintptr_t string)
{
    return (wcslen((wchar_t *)string) + 1) * sizeof(wchar_t);
}

static size_t array_bytes(size_t count, size_t size)
{
    size_t bytes;

    return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

/* Each hook has its function's own arguments and no more. One that saved every register, as
 * on_entry does, would turn what they last held into roots. */
#define PARAMETERS_1 uintptr_t a
#define PARAMETERS_2 PARAMETERS_1, uintptr_t b
#define PARAMETERS_3 PARAMETERS_2, uintptr_t c
#define PARAMETERS_4 PARAMETERS_3, uintptr_t d
#define ARGUMENTS_1 a
#define ARGUMENTS_2 a, b
#define ARGUMENTS_3 a, b, c
#define ARGUMENTS_4 a, b, c, d
#define ORIGINAL(name, count) ((void *(*)(PARAMETERS_##count))hooks[HOOK_##name].original)

#define IS_PLAIN(name) (HOOK_##name == HOOK_GC_malloc || HOOK_##name == HOOK_GC_malloc_atomic)

/* Guile is left out, since it allocates so much. */
static NOINLINE void *allocate_verified(any_fn *original, size_t size, const void *caller)
{
    void *(*allocate)(size_t) = (void *(*)(size_t))original;

    if (!extension_holds(caller) || !boehm_is_running() || !boehm_may_collect_here())
        return allocate(size);
    boehm_guard_dead();
    return boehm_allocate_guarded(allocate, size);
}

#define ALLOCATOR(name, count, bytes)                                                              \
    static void *hooked_##name(PARAMETERS_##count)                                                 \
    {                                                                                              \
        before_allocating(bytes, CALLER());                                                        \
        if (IS_PLAIN(name) && verifying_fully())                                                   \
            return allocate_verified(hooks[HOOK_##name].original, a, CALLER());                    \
        return ORIGINAL(name, count)(ARGUMENTS_##count);                                           \
    }
#include "collectors/boehm/allocators.def"
#undef ALLOCATOR

/* A batch is a list of one object or more. Guile takes all its small objects so, and hands them
 * out unseen; a batch of one keeps the clock exact and makes each of them a legal place. */
static void *hooked_GC_malloc_many(size_t size)
{
    before_allocating(size, CALLER());
    return ORIGINAL(GC_malloc, 1)(size);
}

static void hooked_GC_generic_malloc_many(size_t size, int kind, void **batch)
{
    before_allocating(size, CALLER());

    /* This size already includes the byte that libgc adds for pointers past the end. */
    size_t added = boehm.GC_get_all_interior_pointers() ? 1 : 0;
    void **object = ORIGINAL(GC_malloc_kind, 2)(size - added, (uintptr_t)kind);

    if (object)
        *object = NULL;
    *batch = object;
    /* The write barrier of programs that collect incrementally. */
    if (boehm.GC_base(batch))
        boehm.GC_end_stubborn_change(batch);
}

// clang-format off
#define ALLOCATOR(function, ...) {.name = #function, .replacement = (any_fn *)hooked_##function},
static struct hook hooks[HOOKS] = {
#include "collectors/boehm/allocators.def"
    ALLOCATOR(GC_malloc_many, )
    ALLOCATOR(GC_generic_malloc_many, )
};
#undef ALLOCATOR
// clang-format on

void allocators_attach(const struct module *libgc)
{
    hooks_resolve(hooks, HOOKS, libgc);

    /* libgc calls itself through slots that are bound lazily, and would find what is published. */
    for (const struct hook *hook = hooks; hook < hooks + HOOKS; hook++) {
        struct hook direct = {
            .name = hook->name, .replacement = hook->original, .original = hook->original};

        hooks_apply(&direct, 1, libgc);
    }
    hooks_publish(hooks, HOOKS, libgc);
}

bool allocators_adopt(const struct module *module)
{
    return hooks_apply(hooks, HOOKS, module) > 0;
}
