#include "collectors/boehm/boehm.h"
#include "core/test.h"
#include "core/thread.h"
#include "platform/elf/hook.h"

static void on_reading(struct call *call)
{
    uncounted_begin();
    test_add_trait((enum journal_trait)call->hook->data);
    uncounted_end();
}

// clang-format off
#define COUNTER(function, trait) {.name = #function, .on_entry = on_reading, .data = (trait)}
// clang-format on
static struct hook hooks[] = {
    COUNTER(GC_get_gc_no, JOURNAL_COUNTS_COLLECTIONS),
    COUNTER(GC_get_bytes_since_gc, JOURNAL_COUNTS_COLLECTIONS),
    COUNTER(GC_get_prof_stats, JOURNAL_COUNTS_COLLECTIONS | JOURNAL_MEASURES_MEMORY),
    COUNTER(GC_get_free_bytes, JOURNAL_MEASURES_MEMORY),
    COUNTER(GC_get_heap_size, JOURNAL_MEASURES_MEMORY),
    COUNTER(GC_get_heap_usage_safe, JOURNAL_MEASURES_MEMORY),
    COUNTER(GC_get_memory_use, JOURNAL_MEASURES_MEMORY),
    COUNTER(GC_get_unmapped_bytes, JOURNAL_MEASURES_MEMORY),
};

void counters_attach(const struct module *libgc)
{
    hooks_resolve(hooks, COUNT_OF(hooks), libgc);
}

void counters_adopt(const struct module *extension)
{
    hooks_apply(hooks, COUNT_OF(hooks), extension);
}
