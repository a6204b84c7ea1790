/* Joins the verifier's parts to Ruby's events and to the shared code in src/evidence. */
#include "collectors/ruby/objects.h"
#include "collectors/ruby/script.h"
#include "collectors/ruby/threads.h"
#include "collectors/ruby/verifier/internal.h"
#include "core/thread.h"
#include "evidence/guard.h"
#include "evidence/tag.h"

/* How many words a collection's search may read. Each keeps it to a fraction of that collection. */
enum { WORDS_FOR_MINOR = 1 << 15, WORDS_FOR_MAJOR = 1 << 19, WORDS_WHEN_FULL = 1 << 22 };

static const char WRAPPED_STRUCT[] = "wrapped struct";

bool ruby_verifier_is_on;
static bool is_attached;

static struct {
    bool is_open;
    trace_id trace;
    uint64_t progress; /* when it began */
} collection;

/* The latest tag that a method has returned. Ruby may use it when that method is long gone. */
static struct {
    const struct fault *fault;
    trace_id trace;
} returned;

static uint64_t entries;
static bool has_run_outside_method, has_skipped_call;

/* The type of the object whose blocks Ruby is freeing. */
static THREAD_LOCAL const char *dying_type;

/* Finalizers and other threads may run in the middle of a compaction. If they have, a watched word
 * may hold a new object in the old one's slot. */
static uint64_t program_progress(void)
{
    return entries + ruby_objects_counted();
}

static void on_gc_event(VALUE unused, void *event)
{
    (void)unused;
    dying_type = NULL;
    if (ruby.rb_tracearg_event_flag(event) == EVENT_GC_END_SWEEP && collection.is_open &&
        this_thread.is_collecting && collection.progress == program_progress())
        stale_tag(collection.trace);
}

static void on_compaction(void *unused)
{
    (void)unused;
    if (!ruby_verifier_is_on)
        return;
    slots_follow_compaction();
    holders_follow_compaction();
    history_follow_compaction();
    stale_follow_compaction();
}

static void check_region(const struct region *region)
{
    barriers_check(region);
    stale_watch(region);
}

static NOINLINE void begin_collection(void)
{
    bool is_minor = collector_kind == KIND_MINOR || collector_kind == KIND_PROMOTE;

    collection.is_open = true;
    collection.trace = trace_here();
    collection.progress = program_progress();
    slots_refresh();
    history_look_for_stores(ruby_running_method());
    each_region(check_region, verifying_fully() ? WORDS_WHEN_FULL
                              : is_minor        ? WORDS_FOR_MINOR
                                                : WORDS_FOR_MAJOR);
}

NOINLINE bool ruby_verify_collection(collect_fn *collect, void *data)
{
    /* Saves the callers' registers in this frame, where a pointer in one of them can be tagged. */
    __builtin_unwind_init();
    if (collection.is_open)
        return collect(data);
    begin_collection();
    if (verifying_fully())
        stack_watch();

    bool has_collected = collect(data);

    stale_forget();
    if (collector_kind == KIND_COMPACT && collection.progress == program_progress()) {
        slots_refresh();
        history_accept_updates();
    }
    collection.is_open = false;
    return has_collected;
}

void ruby_verifier_see_entry(const uintptr_t *arguments, bool is_skipped)
{
    const struct ruby_method *outer = ruby_running_method();

    entries++;
    if (is_skipped && !verifying_fully()) {
        has_skipped_call = true;
        return;
    }
    uncounted_begin();
    if (verifying_fully() && !collection.is_open)
        slots_refresh_if_moved();
    if (outer || has_run_outside_method)
        history_look_for_stores(outer);
    has_run_outside_method = false;
    for (size_t i = HOLDERS_PER_CALL; i-- > 0;)
        holders_touch(arguments[i]);
    /* This method must not be blamed for what a skipped call has stored. */
    if (has_skipped_call)
        history_accept_stores();
    uncounted_end();
}

void ruby_verifier_see_return(const struct ruby_method *method, VALUE result, bool is_skipped)
{
    uncounted_begin();
    if (tag_fault(result)) {
        struct place place = {0};

        verifier_locate(&place);
        place.native = ruby_method_address(method);
        returned.fault = tag_fault(result);
        returned.trace = trace_of_place(&place);
    }
    if (verifying_fully() || !is_skipped) {
        barriers_accept_new_holders();
        history_look_for_stores(method);
    }
    uncounted_end();
}

void ruby_verifier_see_call_outside_method(void)
{
    has_run_outside_method = true;
    uncounted_begin();
    history_see_call_outside_method();
    uncounted_end();
}

void ruby_verifier_see_new_object(VALUE object)
{
    slots_see_object(object);
    if (this_thread.uncounted)
        return;
    uncounted_begin();
    holders_see_new_object(object);
    history_see_new_object(object);
    uncounted_end();
}

void ruby_verifier_see_dead_object(VALUE object)
{
    stale_see_dead_object(object);
    if (verifying_fully()) {
        history_see_dead_object(object);
        dying_type = builtin_name_of(object) ? builtin_name_of(object) : WRAPPED_STRUCT;
    }
    holders_see_dead_object(object);
}

static const char *name_block(const void *block, size_t size)
{
    (void)block;
    (void)size;
    return dying_type;
}

static void locate(struct place *place)
{
    if (!ruby_verifier_is_on || !ruby_threads_hold_gvl() || ruby.rb_during_gc())
        return;

    const struct ruby_method *method = ruby_running_method();

    ruby_script_locate(place);
    place->call = method ? ruby_method_address(method) : NULL;
}

/* Whether the method that was running when the object was lost is still running. */
static bool was_lost_in_this_call(const struct fault *fault)
{
    const struct ruby_method *method = ruby_running_method();

    return common_function(fault->lost, fault->used) != NO_TRACE &&
           (!method || ruby_running_method_has_seen_collection());
}

static void explain(struct fault *fault, const void *address)
{
    struct guarded_block block;

    if (returned.fault && returned.fault == tag_fault((uintptr_t)address) &&
        !extension_frame_of(fault->used))
        fault->used = returned.trace;
    /* Only a block that was freed with its object has a type. */
    if (fault->class == FAULT_USE_AFTER_FREE && guard_find(address, &block) && block.type &&
        ruby_threads_hold_gvl() && !ruby.rb_during_gc()) {
        if (was_lost_in_this_call(fault))
            fault->class = FAULT_RUBY_MISSING_GUARD;
        else if (ruby_running_method() && block.type != WRAPPED_STRUCT)
            fault->class = FAULT_RUBY_FREED_BUFFER;
    }
    if (fault->class == FAULT_RUBY_MISSING_GUARD || fault->class == FAULT_RUBY_MOVED_IN_CALL) {
        /* The function that made the object may have passed on only a pointer into it. */
        trace_id borrower = fault->suspects[0] != NO_TRACE
                                ? fault->suspects[0]
                                : common_function(fault->lost, fault->used);

        fault->suspects[0] = common_function(fault->object.made, fault->used);
        fault->suspects[1] = borrower;
        /* The borrower's line may lie in a helper that was inlined. */
        fault->suspects[2] = trace_of_function(function_around(extension_frame_of(borrower)));
    }
}

void ruby_verifier_attach(const struct module *home)
{
    static const struct verifier verifier = {locate, explain, name_block};

    if (!verifying() || !ruby.knows_layout || !ruby.rb_objspace_each_objects ||
        !ruby.rb_objspace_reachable_objects_from)
        return;
    is_attached = true;
    verifier_attach(&verifier);
    blocks_attach(home);
    barriers_attach(home);
}

void ruby_verifier_adopt(const struct module *module)
{
    if (!is_attached)
        return;
    blocks_adopt(module);
    regions_adopt(module);
    barriers_adopt(module);
}

void ruby_verifier_start(void)
{
    /* Ruby tells of a compaction only by calling an object's dcompact. */
    static const struct data_type listener = {.name = "gcstress", .dcompact = on_compaction};

    if (!is_attached)
        return;
    ruby.rb_gc_register_mark_object(ruby.rb_data_typed_object_wrap(0, &collection, &listener));
    ruby.rb_add_event_hook2(on_gc_event, EVENT_GC_END_SWEEP | EVENT_GC_EXIT, ruby.nil,
                            HOOK_SAFE | HOOK_RAW_ARG);
    slots_refresh();
    ruby_verifier_is_on = true;
}

void ruby_verifier_stop(void)
{
    if (ruby_verifier_is_on)
        ruby.rb_remove_event_hook(on_gc_event);
    ruby_verifier_is_on = false;
}
