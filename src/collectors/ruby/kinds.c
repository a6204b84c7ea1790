#include "collectors/ruby/kinds.h"

#include "collectors/ruby/api.h"
#include "collectors/ruby/compact.h"
#include "collectors/ruby/requests.h"
#include "platform/stack/scrub.h"

/* The collections that an object survives before it is old, 3.1 to 4.0. */
enum { OLD_AGE = 3 };

/* More than any limit that RUBY_GC_MALLOC_LIMIT would sensibly set. */
static const ssize_t PRESSURE_BYTES = (ssize_t)1 << 44;
static bool under_pressure;

static void relieve_pressure(VALUE unused, void *event)
{
    (void)unused;
    (void)event;
    if (under_pressure) {
        under_pressure = false;
        ruby.rb_gc_adjust_memory_usage(-PRESSURE_BYTES);
    }
}

/* Ruby answers a malloc past its limit with a minor collection, unless a major one is overdue.
 * The pressure is gone again as that begins, before Ruby could tune its limits by it. */
static void collect_minor(void)
{
    under_pressure = true;
    ruby.rb_gc_adjust_memory_usage(PRESSURE_BYTES);
    scrub_dead_stack();
    ruby.ruby_xfree(ruby.ruby_xmalloc(1));
    relieve_pressure(0, NULL);
    /* Finishes the sweep, which Ruby would do lazily. */
    ruby_collector_is_off();
}

void ruby_kinds_start(void)
{
    ruby.rb_add_event_hook2(relieve_pressure, EVENT_GC_ENTER, ruby.version->nil,
                            HOOK_SAFE | HOOK_RAW_ARG);
}

void ruby_kinds_stop(void)
{
    ruby.rb_remove_event_hook(relieve_pressure);
}

bool ruby_collector_is_off(void)
{
    if (ruby.rb_gc_disable() != QFALSE)
        return true;
    ruby.rb_gc_enable();
    return false;
}

bool ruby_collect(enum kind kind)
{
    size_t before = ruby.rb_gc_count();

    switch (kind) {
    case KIND_COMPACT:
        return ruby_compact();
    case KIND_PROMOTE:
        for (int age = 0; age < OLD_AGE; age++)
            collect_minor();
        break;
    case KIND_MINOR:
        collect_minor();
        break;
    default:
        /* From 3.4, rb_gc would run finalizers on the spot. */
        scrub_dead_stack();
        ruby_requests_fail_one();
    }
    return ruby.rb_gc_count() != before;
}
