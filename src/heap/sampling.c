#include "heap/internal.h"

#include "core/options.h"
#include "evidence/guard.h"
#include "platform/map.h"
#include "platform/pages.h"

/* These count pages, since each takes some microseconds to get and to close. */
enum {
    UNSAMPLED_PAGES = 20000,       /* of a process: about a fifth of memcheck's start-up */
    UNSAMPLED_PAGES_FULL = 500000, /* under STRESS_VERIFY=full */
    PAGES_PER_STACK = 16,
    MAX_SAMPLING_PERIOD = 64, /* one page in so many, however busy the stack */
    MAX_SAMPLING_LOAD = 75,   /* the rest of the memory is kept for stacks that are new */
};

static _Atomic size_t
    pages_given; /* relaxed, as is a stack's count: a race only changes the draw */

static bool is_sampled(uint32_t pages_before, size_t pages)
{
    uint64_t period = pages_before / PAGES_PER_STACK;

    period = (period < MAX_SAMPLING_PERIOD ? period : MAX_SAMPLING_PERIOD) * pages;
    return hash_number(options.seed.number, pages_before) % period == 0 &&
           guard_load() < MAX_SAMPLING_LOAD;
}

void *sampled_allocate(size_t size, trace_id made)
{
    _Atomic uint32_t *count = &trace_of(made)->pages_made;
    size_t pages = size / page_size() + 1;
    size_t unsampled =
        options.verify.number == VERIFY_FULL ? UNSAMPLED_PAGES_FULL : UNSAMPLED_PAGES;
    uint32_t before = atomic_load_explicit(count, memory_order_relaxed);
    void *block = NULL;

    atomic_store_explicit(count, before + (uint32_t)pages, memory_order_relaxed);
    if (before < PAGES_PER_STACK ||
        atomic_load_explicit(&pages_given, memory_order_relaxed) < unsampled ||
        is_sampled(before, pages))
        block = guard_allocate(size, GUARD_END_TOO, made);
    if (block != NULL) {
        atomic_fetch_add_explicit(&pages_given, pages, memory_order_relaxed);
    } else if (UNLIKELY(!journal_has_flag(JOURNAL_GUARDS_SAMPLED))) {
        journal_set_flag(JOURNAL_GUARDS_SAMPLED, true);
        journal_note(
            "only a sample of the blocks had guard pages, so a read after free or past the "
            "end may have been missed");
    }
    return block;
}
