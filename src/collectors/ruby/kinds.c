#include "collectors/ruby/kinds.h"

#include "collectors/ruby/api.h"
#include "collectors/ruby/requests.h"
#include "journal/writer.h"
#include "platform/stack/stack.h"

/* The collections that an object survives before it is old, 3.1 to 4.0. */
enum { OLD_AGE = 3 };

/* More than any limit that RUBY_GC_MALLOC_LIMIT would sensibly set. */
static const ssize_t ADDED_MALLOC_BYTES = (ssize_t)1 << 44;
static bool has_added_malloc_bytes;

static VALUE major_gc_count, compact_count, heap_live_slots;

static void take_back_malloc_bytes(VALUE unused, void *event)
{
    (void)unused;
    (void)event;
    if (has_added_malloc_bytes) {
        has_added_malloc_bytes = false;
        ruby.rb_gc_adjust_memory_usage(-ADDED_MALLOC_BYTES);
    }
}

/* When its count of malloc's bytes passes a limit, Ruby runs a minor collection, unless a major one
 * is overdue. The added bytes are taken back as it begins, or Ruby would raise the limit. */
static void collect_minor(void)
{
    has_added_malloc_bytes = true;
    ruby.rb_gc_adjust_memory_usage(ADDED_MALLOC_BYTES);
    scrub_dead_stack();
    ruby.ruby_xfree(ruby.ruby_xmalloc(1));
    take_back_malloc_bytes(0, NULL);
    /* Finishes the sweep, which Ruby would do lazily. */
    ruby_collector_is_off();
}

/* From 3.4, rb_gc would run finalizers on the spot, so this makes a request fail instead. */
static bool collect_major(VALUE counter)
{
    size_t before = ruby.rb_gc_stat(counter);

    scrub_dead_stack();
    ruby_requests_fail_one();
    return ruby.rb_gc_stat(counter) != before;
}

/* This is the collection that Ruby runs under GC.auto_compact. */
static bool collect_major_and_compact(void)
{
    unsigned char was_on = *ruby_auto_compact;

    *ruby_auto_compact = 1;

    bool has_compacted = collect_major(compact_count);

    *ruby_auto_compact = was_on;
    return has_compacted;
}

void ruby_report_live_objects(void)
{
    journal_count_live(ruby.rb_gc_stat(heap_live_slots));
}

void ruby_kinds_start(void)
{
    major_gc_count = ruby_symbol("major_gc_count");
    compact_count = ruby_symbol("compact_count");
    heap_live_slots = ruby_symbol("heap_live_slots");
    /* The first call of rb_gc_stat allocates, which is not legal at every place. */
    ruby_report_live_objects();
    ruby.rb_add_event_hook2(take_back_malloc_bytes, EVENT_GC_ENTER, ruby.nil,
                            HOOK_SAFE | HOOK_RAW_ARG);
}

void ruby_kinds_stop(void)
{
    ruby.rb_remove_event_hook(take_back_malloc_bytes);
}

bool ruby_collector_is_off(void)
{
    if (ruby.rb_gc_disable() != QFALSE)
        return true;
    ruby.rb_gc_enable();
    return false;
}

bool ruby_collect(enum kind kind, bool may_call_method)
{
    size_t before = ruby.rb_gc_count();

    switch (kind) {
    case KIND_COMPACT:
        return may_call_method ? ruby_compact() : collect_major_and_compact();
    case KIND_PROMOTE:
        for (int age = 0; age < OLD_AGE; age++)
            collect_minor();
        break;
    case KIND_MINOR:
        collect_minor();
        break;
    default:
        return collect_major(major_gc_count);
    }
    return ruby.rb_gc_count() != before;
}
