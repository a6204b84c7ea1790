#include "collectors/ruby/places.h"

#include "collectors/collector.h"
#include "collectors/ruby/api.h"
#include "collectors/ruby/extensions.h"
#include "collectors/ruby/kinds.h"
#include "collectors/ruby/objects.h"
#include "collectors/ruby/sampling.h"
#include "collectors/ruby/script.h"
#include "collectors/ruby/threads.h"
#include "collectors/ruby/verifier/verifier.h"
#include "core/callback.h"
#include "core/point.h"
#include "core/thread.h"
#include "platform/stack/stack.h"
#include "platform/text.h"

#include <limits.h>

/* An extension that is further out than this has called back into a script. */
enum { CALL_DEPTH = 8 };

/* Outside its methods, an extension's code runs in its Init function and in callbacks that it has
 * registered. The stack is searched for it during this many allocations after each sign of it. */
enum { SEARCHES_AFTER_SIGN = 256 };

/* As a method returns, its receiver, arguments and result are still on the stack, where nothing
 * frees or moves them. So the collection that follows a call waits for this many jobs. */
enum { JOBS_AFTER_CALL = 4 };

/* Under STRESS_PER_SITE, a library gets one job for so many objects, after its first few. */
enum { LONGEST_GAP_IN_LIBRARY = 64 };

enum { JOBS_PER_LIVE_REPORT = 64 };

enum where { IN_CALL, IN_JOB, BETWEEN_CALLS, BEFORE_METHOD };

/* Threads without the GVL use these only as hints, so they order nothing. */
static atomic_bool is_open;
static _Atomic unsigned searches_left;
static atomic_bool skips_jobs;

/* The GVL guards the rest. */

/* An extension that ends by jumping into Ruby leaves no frame to find. */
static const void *tail_caller;

/* A job runs as a C method returns, when the arguments are still on the stack. So the first literal
 * after it is a place too, or a script could use what has died with no collection in between. */
static bool awaits_literal;

/* The place after the latest call, until it has been visited. */
static struct {
    struct place place;
    char script[PATH_MAX];
    unsigned jobs_to_wait; /* 0 if there is no such place */
} after_call;

/* A compaction that has been admitted elsewhere, and that the next job runs. */
static struct visit for_job;
static bool has_visit_for_job;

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

/* For the places at which Ruby allocates. A call that is skipped has none. */
static bool may_visit(void)
{
    return !ruby_running_call_is_skipped() && may_collect();
}

static void set_skips_jobs(bool skips)
{
    atomic_store_explicit(&skips_jobs, skips, memory_order_relaxed);
}

static bool collects_outside_jobs(void)
{
    return collector_kind != KIND_COMPACT || ruby_auto_compact;
}

static bool allows_method_call(enum where where)
{
    return where == IN_JOB || where == BEFORE_METHOD;
}

static bool run_kind(void *where)
{
    return ruby_collect(collector_kind, allows_method_call(*(enum where *)where));
}

static ALWAYS_INLINE bool collect(void *where)
{
    if (ruby_collector_is_off() ||
        !(ruby_verifier_is_on ? ruby_verify_collection(run_kind, where) : run_kind(where)))
        return false;
    if (*(enum where *)where != IN_CALL)
        ruby_objects_skip_free_slots();
    return true;
}

static ALWAYS_INLINE void run_visit(struct visit *visit, enum where where)
{
    if (allows_method_call(where))
        ruby_job_will_collect();
    collector_run(visit, collect, &where);
}

static void locate(struct place *place, enum where where)
{
    const struct ruby_method *method = ruby_running_method();
    bool is_in_extension = extension_holds(place->native);

    ruby_script_locate(place);
    if (method &&
        (!is_in_extension || (!method->is_standard && ruby_extension_is_standard(place->native))))
        place->call = ruby_method_address(method);
    /* Nobody is testing the standard library's extensions by loading them. */
    if (place->loading && where == IN_CALL && place->native && (method || is_in_extension))
        place->loading = ruby_extension_is_standard(place->call ? place->call : place->native);
}

static NOINLINE void visit_place(enum where where, const void *native)
{
    struct place place = {.native = native};
    struct visit visit = {0};

    if (sites_wanted())
        locate(&place, where);

    bool is_admitted = visit_admit(&visit, &place);

    if (where != IN_CALL)
        ruby_sampling_see_visit(visit.counters);
    if (is_admitted)
        run_visit(&visit, where);
}

/* The stack is scrubbed first, since stale pointers in our own frames would keep objects alive. */
static void visit_if_due(enum where where, const void *native)
{
    if (visit_is_due()) {
        scrub_dead_stack();
        visit_place(where, native);
    }
}

/* Factor 1 asks for a collection at every legal place, even after a call that allocated nothing. */
static void reach_point_without_bytes(void)
{
    static uint64_t points;

    uncounted_begin();
    thread_prepare();
    point_reach(&(struct point){{.clock = clock_read(), .crossed = 1}, .number = --points},
                &after_call.place);
    uncounted_end();
}

static bool admit_after_call(struct visit *visit)
{
    after_call.jobs_to_wait = 0;
    if (!visit_is_due() && journal->factor == 1 && !callback_is_set() && !this_thread.paused)
        reach_point_without_bytes();
    if (!visit_is_due())
        return false;
    if (visit_admit(visit, &after_call.place))
        return true;
    if (ruby_verifier_is_on && site_is_new_in_survey(visit->counters))
        site_set_rank(visit->counters, ruby_verifier_rank_new_fields());
    return false;
}

static NOINLINE void visit_after_call(enum where where)
{
    struct visit visit = {0};

    if (admit_after_call(&visit))
        run_visit(&visit, where);
}

/* To move every object takes a method call, which Ruby does not expect in an allocation function.
 * Running the job at once is cheapest, but would also deliver what other threads have sent to this
 * one, too early. */
static NOINLINE void visit_after_call_from_outside_job(bool may_call_method)
{
    if (collector_kind != KIND_COMPACT) {
        visit_after_call(BETWEEN_CALLS);
    } else if (may_call_method && !ruby.rb_thread_alone() && ruby_compacts_before_method()) {
        visit_after_call(BEFORE_METHOD);
    } else if (!has_visit_for_job && admit_after_call(&for_job)) {
        has_visit_for_job = true;
        ruby_job_trigger();
        if (may_call_method && ruby.rb_thread_alone())
            ruby.rb_thread_check_ints();
    }
}

/* It scrubs the stack even if nothing is due. Otherwise the frames of the script's next block would
 * enclose stale pointers from the last call, and those would be roots for as long as it ran. */
static void at_job(void)
{
    static unsigned jobs;

    tail_caller = NULL;
    awaits_literal = true;
    if (!may_collect())
        return;
    ruby_calls_notice_raise();
    if (jobs++ % JOBS_PER_LIVE_REPORT == 0)
        ruby_report_live_objects();
    scrub_dead_stack();
    if (has_visit_for_job) {
        struct visit visit = for_job;

        has_visit_for_job = false;
        run_visit(&visit, IN_JOB);
        return;
    }
    if (visit_is_due())
        visit_place(IN_JOB, NULL);
    if (after_call.jobs_to_wait > 0 && --after_call.jobs_to_wait == 0)
        visit_after_call(IN_JOB);
}

/* Up to 3.2 only the GVL's holder may ask, and from 3.3 only a thread that has a Ruby thread. What
 * another thread makes due is picked up at Ruby's next request. */
void ruby_places_ask_for_job(void)
{
    if (!skips_jobs && may_act())
        ruby_job_ask();
}

void ruby_places_expect_extension(void)
{
    atomic_store_explicit(&searches_left, SEARCHES_AFTER_SIGN, memory_order_relaxed);
}

/* The return address in the extension on whose behalf Ruby is allocating, or NULL. */
static const void *calling_extension(void)
{
    unsigned searches = atomic_load_explicit(&searches_left, memory_order_relaxed);
    bool is_in_method = ruby_running_method();

    if (!is_in_method && searches == 0 && ruby_calls_are_all_wrapped())
        return NULL;

    const void *native = extension_frame_within(CALL_DEPTH);

    if (!is_in_method && native)
        ruby_places_expect_extension();
    else if (!is_in_method && searches > 0)
        atomic_store_explicit(&searches_left, searches - 1, memory_order_relaxed);
    return native ? native : tail_caller;
}

/* Finds out whether Ruby is allocating inside an extension's call, at a place where it may collect,
 * and which native address stands for that place. */
static bool is_in_call(const void **native)
{
    if (!collects_outside_jobs())
        return false;
    if ((*native = calling_extension()))
        return true;
    /* A compaction in the script that an extension has called back is left to the job. That has the
     * same site, and spares the extension the faults that Ruby has under GC.auto_compact. */
    return ruby_running_method() && collector_kind != KIND_COMPACT;
}

static bool is_in_tested_method(enum ruby_activity activity)
{
    return activity == IN_METHOD_FOR_SCRIPT && ruby_itself_is_under_test() &&
           collects_outside_jobs() && !ruby_running_method();
}

/* All that a library does for one line of the user's is one site, and to locate it takes a walk
 * through the whole stack. Few of those visits would collect, so most objects there get no job. */
static void ration_jobs(enum ruby_activity activity)
{
    static unsigned objects_in_row;
    bool is_rationed = options.per_site.number != 0 && activity == IN_LIBRARY &&
                       after_call.jobs_to_wait == 0 && !ruby_running_method();
    unsigned objects = objects_in_row = is_rationed ? objects_in_row + 1 : 0;

    set_skips_jobs(objects % LONGEST_GAP_IN_LIBRARY != 0 && (objects & (objects - 1)) != 0);
}

void ruby_place_at_constructor(const void *caller)
{
    if (!may_visit())
        return;
    if (!ruby_running_method()) {
        ruby_place_outside_method();
        if (sites_wanted() && extension_holds(caller) && !ruby_extension_is_standard(caller))
            ruby_script_calls_extension();
    }
    caller = ruby_caller_past_wrapper(caller);
    if (collects_outside_jobs() && ruby_objects_charge_ahead(caller))
        visit_if_due(IN_CALL, caller);
}

void ruby_place_at_reader(const void *caller)
{
    if (!may_visit())
        return;
    if (!ruby_running_method())
        ruby_place_outside_method();
    tail_caller = extension_holds(caller) ? NULL : ruby_caller_past_wrapper(caller);
    scrub_dead_stack();
}

void ruby_place_outside_method(void)
{
    ruby_places_expect_extension();
    if (ruby_verifier_is_on)
        ruby_verifier_see_call_outside_method();
}

static void visit_before_object(enum where where, const void *native)
{
    if (ruby_objects_charge_ahead(native))
        visit_if_due(where, native);
}

void ruby_place_at_object(const void *caller)
{
    const void *native;

    if (!(visit_is_due() || ruby_objects_are_all_points()) || !may_visit())
        return;
    if (is_in_call(&native)) {
        set_skips_jobs(false);
        visit_before_object(IN_CALL, native);
        return;
    }

    /* A busy loop counts as a library, which also saves the look at its frames. */
    enum ruby_activity activity = ruby_sampling_is_in_busy_loop() && !ruby_itself_is_under_test()
                                      ? IN_LIBRARY
                                      : ruby_script_activity();

    ration_jobs(activity);
    if (is_in_tested_method(activity)) {
        visit_before_object(IN_CALL, caller);
    } else if (activity == IN_SCRIPT && awaits_literal && collects_outside_jobs()) {
        awaits_literal = false;
        visit_before_object(BETWEEN_CALLS, caller);
    } else if (visit_is_due()) {
        ruby_places_ask_for_job();
    }
}

void ruby_place_at_request(const void *caller)
{
    const void *native;

    if (!visit_is_due() || !may_visit())
        return;
    if (is_in_call(&native))
        visit_if_due(IN_CALL, native);
    else if (!skips_jobs && ruby_itself_is_under_test() &&
             is_in_tested_method(ruby_script_activity()))
        visit_if_due(IN_CALL, caller);
    else
        ruby_places_ask_for_job();
}

bool ruby_place_at_entry(const struct ruby_method *method)
{
    if (!may_collect())
        return true;

    bool is_skipped = ruby_sampling_skips_call(method);

    tail_caller = NULL;
    set_skips_jobs(is_skipped);
    if (sites_wanted() && !method->is_standard && !is_skipped)
        ruby_script_calls_extension();
    if (after_call.jobs_to_wait > 0) {
        scrub_dead_stack();
        visit_after_call_from_outside_job(!method->is_allocator);
    }
    return !is_skipped;
}

void ruby_place_at_return(const struct ruby_method *method)
{
    if (!may_collect())
        return;
    tail_caller = NULL;
    set_skips_jobs(false);
    after_call.jobs_to_wait = JOBS_AFTER_CALL;
    after_call.place =
        (struct place){.call = ruby_method_address(method), .call_has_returned = true};
    if (!sites_wanted())
        return;
    ruby_script_locate(&after_call.place);
    if (after_call.place.script) {
        text_add(&(struct text){after_call.script, sizeof after_call.script, 0},
                 after_call.place.script);
        after_call.place.script = after_call.script;
    }
}

void ruby_place_at_exit(void)
{
    if (!may_collect())
        return;
    ruby_report_live_objects();
    if (after_call.jobs_to_wait > 0)
        visit_after_call_from_outside_job(true);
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
    ruby_calls_stop();
}
