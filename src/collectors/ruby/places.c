#include "collectors/ruby/places.h"

#include "allocator/poison.h"
#include "collectors/collector.h"
#include "collectors/ruby/api.h"
#include "collectors/ruby/extensions.h"
#include "collectors/ruby/job.h"
#include "collectors/ruby/kinds.h"
#include "collectors/ruby/objects.h"
#include "collectors/ruby/script.h"
#include "collectors/ruby/threads.h"
#include "core/thread.h"
#include "core/visit.h"
#include "platform/stack/scrub.h"
#include "platform/stack/stack.h"

/* An extension that is further out than this has called back into a script. */
enum { CALL_DEPTH = 8 };

enum where { IN_CALL, IN_JOB, AT_LITERAL };

/* Threads without the GVL read it only to learn that they need not ask, so it orders nothing. */
static atomic_bool is_open;

/* An extension that ends by jumping into Ruby leaves no frame to find. Under the GVL. */
static const void *tail_caller;

/* A job runs as a C method returns, when the arguments are still on the stack. So the first literal
 * after it is a place too, or a script could use what has died with no collection in between. */
static bool awaits_literal;

/* Ruby survives an overflow of its stack, but not one inside a job or a collection. */
static bool may_act(void)
{
    return atomic_load_explicit(&is_open, memory_order_relaxed) && ruby_threads_hold_gvl() &&
           !ruby.ruby_stack_check();
}

static bool may_collect(void)
{
    return !this_thread.uncounted && may_act() && !ruby.rb_during_gc();
}

static bool collects_in_calls(void)
{
    return collector_kind != KIND_COMPACT;
}

static NOINLINE void visit_place(enum where where, const void *native)
{
    struct place place = {.native = native};
    struct visit visit = {0};

    if (sites_wanted()) {
        ruby_script_locate(&place);
        /* Nobody is testing the standard library's extensions by loading them. */
        if (place.loading && where == IN_CALL && !ruby_extension_is_standard(native))
            place.loading = false;
    }
    if (!visit_admit(&visit, &place))
        return;

    if (where == IN_JOB)
        ruby_job_collects();
    collection_begin(&visit);
    poison_renew();
    if (ruby_collector_is_off() || !ruby_collect(collector_kind)) {
        collection_cancel(&visit);
        return;
    }
    if (where != IN_CALL)
        ruby_objects_shift();
    collection_end(&visit);
}

/* The gaps in our own frames must not show the collector what earlier calls left there. */
static void visit_if_due(enum where where, const void *native)
{
    if (visit_is_due()) {
        scrub_dead_stack();
        visit_place(where, native);
    }
}

/* It scrubs even if the call that has just returned took the visit. The script's next block would
 * build its frames over what that call left, and their gaps would be roots for as long as it ran.
 */
static void at_job(void)
{
    tail_caller = NULL;
    awaits_literal = collects_in_calls();
    if (!may_collect())
        return;
    scrub_dead_stack();
    if (visit_is_due())
        visit_place(IN_JOB, NULL);
}

/* Up to 3.2 only the GVL's holder may ask, and from 3.3 only a thread that has a Ruby thread. What
 * another thread makes due is picked up at Ruby's next request. */
void ruby_places_ask_for_job(void)
{
    if (may_act())
        ruby_job_ask();
}

static bool is_in_extension(const void *address, void *unused)
{
    (void)unused;
    return extension_holds(address);
}

static const void *calling_extension(void)
{
    const void *native = collects_in_calls() ? stack_find(is_in_extension, NULL, CALL_DEPTH) : NULL;

    return native ? native : tail_caller;
}

void ruby_place_at_maker(const void *caller)
{
    if (!may_collect())
        return;
    if (sites_wanted() && extension_holds(caller) && !ruby_extension_is_standard(caller))
        ruby_script_calls_extension();
    if (collects_in_calls() && ruby_objects_charge_ahead(caller))
        visit_if_due(IN_CALL, caller);
}

void ruby_place_at_reader(const void *caller)
{
    if (collects_in_calls() && may_collect()) {
        tail_caller = extension_holds(caller) ? NULL : caller;
        scrub_dead_stack();
    }
}

void ruby_place_at_object(const void *caller)
{
    if (!(visit_is_due() || ruby_objects_are_all_points()) || !may_collect())
        return;

    const void *native = calling_extension();

    if (native) {
        if (ruby_objects_charge_ahead(native))
            visit_if_due(IN_CALL, native);
    } else if (awaits_literal && ruby_script_is_running()) {
        awaits_literal = false;
        if (ruby_objects_charge_ahead(caller))
            visit_if_due(AT_LITERAL, caller);
    } else if (visit_is_due()) {
        ruby_job_ask();
    }
}

void ruby_place_at_request(void)
{
    if (!visit_is_due() || !may_collect())
        return;

    const void *native = calling_extension();

    if (native)
        visit_if_due(IN_CALL, native);
    else
        ruby_job_ask();
}

void ruby_places_open(void)
{
    ruby_job_start(at_job);
    atomic_store_explicit(&is_open, true, memory_order_relaxed);
}

void ruby_places_close(void)
{
    atomic_store_explicit(&is_open, false, memory_order_relaxed);
    ruby_job_stop();
}
