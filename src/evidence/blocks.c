#include "evidence/blocks.h"

#include "allocator/backing.h"
#include "core/extensions.h"
#include "core/test.h"
#include "evidence/guard.h"
#include "evidence/poison.h"
#include "evidence/signals.h"
#include "evidence/verifier.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A share ends after so many blocks, or while guard_load is this high. Together they take about
 * five seconds. */
enum { FOR_ANY, FOR_TESTS, FOR_EXTENSIONS };
static struct quota {
    size_t limit;
    unsigned load;
    _Atomic size_t given; /* relaxed: a race only gives a block more */
} quotas[] = {[FOR_ANY] = {.limit = 150000, .load = 40},
              [FOR_TESTS] = {.limit = 300000, .load = 75},
              [FOR_EXTENSIONS] = {.limit = 300000, .load = 100}};

static struct allocator inner;
static atomic_bool has_begun, has_ended;       /* no other data hangs on them */
static THREAD_LOCAL volatile bool is_guarding; /* then a signal handler gets an ordinary block */
static THREAD_LOCAL trace_id passed_borrower;

void guarded_blocks_pass_borrower(trace_id borrower)
{
    passed_borrower = borrower;
}

void guarded_blocks_begin(void)
{
    atomic_store_explicit(&has_begun, true, memory_order_relaxed);
}

void guarded_blocks_end(void)
{
    has_ended = true;
}

static bool has_room(const struct quota *quota)
{
    return atomic_load_explicit(&quota->given, memory_order_relaxed) < quota->limit &&
           guard_load() < quota->load;
}

static bool take_from(struct quota *quota)
{
    if (!has_room(quota))
        return false;
    atomic_fetch_add_explicit(&quota->given, 1, memory_order_relaxed);
    return true;
}

static bool deserves_guard(void)
{
    struct current_test test = test_current();

    if (!test.is_wanted)
        return false;
    if ((test.id != NO_TEST && take_from(&quotas[FOR_TESTS])) || take_from(&quotas[FOR_ANY]))
        return true;
    if (!journal_has_flag(JOURNAL_GUARDS_SAMPLED)) {
        journal_set_flag(JOURNAL_GUARDS_SAMPLED, true);
        journal_note("there were too many blocks for each to have guard pages");
    }
    return has_room(&quotas[FOR_EXTENSIONS]) && extension_frame() &&
           take_from(&quotas[FOR_EXTENSIONS]);
}

void *guarded_malloc(size_t size)
{
    if (!(atomic_load_explicit(&has_begun, memory_order_relaxed) ||
          journal_has_flag(JOURNAL_CALLBACK)) ||
        !verifying_fully() || size > GUARD_SIZE_LIMIT || is_guarding || has_ended)
        return NULL;
    is_guarding = true;

    void *block = deserves_guard() ? guard_allocate(size, GUARD_WHEN_FREED, trace_here()) : NULL;
    is_guarding = false;
    return block;
}

void guarded_free(void *start)
{
    if (has_ended)
        return;

    struct guarded_block block = {0};
    bool is_block = guard_find(start, &block) && block.start == start;
    const char *type = is_block && !block.is_freed ? verifier_name_block(start, block.size) : NULL;
    trace_id here = trace_here();

    if (passed_borrower != NO_TRACE)
        guard_set_borrower(start, passed_borrower);
    if (guard_free(start, here, type))
        return;
    if (is_block) {
        struct fault fault = {.class = FAULT_DOUBLE_FREE,
                              .object = {block.type, block.made},
                              .lost = block.freed,
                              .used = here,
                              .size = block.size};

        verifier_explain(&fault, start);
        fault_report(&fault);
        crash_is_explained();
    }
    abort(); /* as the allocator would */
}

static void *serve_malloc(size_t size)
{
    void *block = guarded_malloc(size);

    return block ? block : inner.malloc(size);
}

static void *serve_calloc(size_t count, size_t size)
{
    size_t bytes;
    void *block = __builtin_mul_overflow(count, size, &bytes) ? NULL : guarded_malloc(bytes);

    return block ? block : inner.calloc(count, size);
}

static void serve_free(void *block)
{
    if (guard_holds(block))
        guarded_free(block);
    else
        inner.free(block);
}

static size_t serve_usable_size(void *start)
{
    struct guarded_block block;

    return guard_find(start, &block) ? block.size : inner.malloc_usable_size(start);
}

static void *move_to(void *moved, void *block, size_t size)
{
    size_t had = serve_usable_size(block);

    if (moved) {
        memcpy(moved, block, had < size ? had : size);
        serve_free(block);
    }
    return moved;
}

static void *serve_realloc(void *block, size_t size)
{
    if (!block)
        return serve_malloc(size);
    if (size == 0 && guard_holds(block)) {
        guarded_free(block);
        return NULL;
    }

    void *moved = size > 0 && serve_usable_size(block) <= MOVE_LIMIT ? guarded_malloc(size) : NULL;
    if (!moved && !guard_holds(block))
        return inner.realloc(block, size);
    return move_to(moved ? moved : inner.malloc(size), block, size);
}

/* jemalloc's own functions may be given one of malloc's blocks. */
static void *serve_rallocx(void *block, size_t size, int flags)
{
    return guard_holds(block) ? move_to(inner.mallocx(size, flags), block, size)
                              : inner.rallocx(block, size, flags);
}

static size_t serve_xallocx(void *block, size_t size, size_t extra, int flags)
{
    return guard_holds(block) ? serve_usable_size(block) : inner.xallocx(block, size, extra, flags);
}

static size_t serve_sallocx(const void *block, int flags)
{
    return guard_holds(block) ? serve_usable_size((void *)block) : inner.sallocx(block, flags);
}

static void serve_dallocx(void *block, int flags)
{
    if (guard_holds(block))
        guarded_free(block);
    else
        inner.dallocx(block, flags);
}

static void serve_sdallocx(void *block, size_t size, int flags)
{
    if (guard_holds(block))
        guarded_free(block);
    else
        inner.sdallocx(block, size, flags);
}

void guarded_blocks_start(void)
{
    /* The others' operator delete frees a block without calling free. */
    if (backing_family() != FAMILY_GLIBC && backing_family() != FAMILY_JEMALLOC) {
        journal_note("malloc's blocks get guard pages only over glibc and jemalloc");
        return;
    }
    inner = forward;
    forward_install(&(struct allocator){
        .malloc = serve_malloc,
        .free = serve_free,
        .calloc = serve_calloc,
        .realloc = serve_realloc,
        .malloc_usable_size = serve_usable_size,
        .rallocx = serve_rallocx,
        .xallocx = serve_xallocx,
        .sallocx = serve_sallocx,
        .dallocx = serve_dallocx,
        .sdallocx = serve_sdallocx,
    });
    bypasses_redirect();
}
