#include "collectors/lua/hooks.h"

#include "collectors/collector.h"
#include "core/thread.h"
#include "journal/writer.h"

#include <errno.h>

/* A hunt prices collections by the number of live objects, which Lua does not count. */
enum { TYPICAL_OBJECT_BYTES = 64 };

THREAD_LOCAL const void *lua_native_caller;

static void end_collection(struct state *state, void (*end)(struct visit *visit))
{
    /* Pairs with the release in ask, for a process that exits on another thread. */
    if (atomic_load_explicit(&state->collecting, memory_order_relaxed) &&
        atomic_exchange_explicit(&state->collecting, false, memory_order_acquire)) {
        uncounted_begin();
        end(&state->visit);
    }
}

void visit_poll(struct state *state)
{
    if (state->pacer.is_requested && pacer_poll(&state->pacer))
        end_collection(state, collection_end);
}

void visit_cancel(struct state *state)
{
    end_collection(state, collection_cancel);
}

/* Whether an admitted visit makes its request fail, so that Lua runs an emergency collection. */
static bool collects_by_failing(const struct state *state)
{
    return collector_kind == KIND_EMERGENCY ||
           (collector_kind == KIND_MAJOR && pacer_checks_are_minor(&state->pacer));
}

static void request_collection(struct state *state, const struct visit *visit, bool is_full_cycle)
{
    /* Visits before one check share its collection. */
    if (collects_by_failing(state) ? state->collecting : state->pacer.is_requested)
        return;
    state->visit = *visit;
    collector_begin(&state->visit);
    /* The program runs on until the check. */
    this_thread.is_collecting = false;
    uncounted_end();
    pacer_request(&state->pacer, is_full_cycle);
    /* Pairs with the acquire in conclude. */
    atomic_store_explicit(&state->collecting, true, memory_order_release);
}

/* Returns whether the visit collects. */
static bool admit(struct state *state, const struct place *place)
{
    bool is_full_cycle =
        cooldown_ends_at(&state->cooldown, place->line) || collector_kind != KIND_STEP;
    bool admitted = visit_admit(&state->latest.visit, place) && cooldown_is_over(&state->cooldown);

    journal_count_live(pacer_bytes_in_use(&state->pacer) / TYPICAL_OBJECT_BYTES);
    state->latest.awaits_check = state->latest.visit.counters.site && lua_is_like_5_1();
    state->latest.admitted = admitted;
    /* A check stops at the end of a cycle, and a cycle that Lua began earlier would spare all that
     * has died since. So finish any that is under way, before a later visit needs a whole one. */
    if (admitted)
        request_collection(state, &state->latest.visit, is_full_cycle);
    else if (is_full_cycle && !state->pacer.is_requested && pacer_is_mid_cycle(&state->pacer))
        pacer_request(&state->pacer, true);
    return admitted;
}

/* For a place that is not itself in an extension. */
static void find_call(struct state *state, const struct frame *frame, struct place *place)
{
    const char *function = coroutine_extension_function(frame->coroutine);

    if (!function && frame->coroutine != state->pacer.main)
        function = coroutine_extension_function(state->pacer.main);
    if (function) {
        place->call = state->latest_call = function + 1;
    } else {
        place->call = state->latest_call;
        place->call_has_returned = true;
        state->latest_call = NULL;
    }
}

static struct place place_of(struct state *state, struct frame *frame)
{
    struct place place = frame_place(frame);

    state->booted |= place.script != NULL;
    place.native = lua_native_caller;
    place.loading = !place.native && (place.loading || !state->booted);
    if (!extension_holds(place.native))
        find_call(state, frame, &place);
    return place;
}

static bool admit_frame(struct state *state, struct frame *frame)
{
    struct place place = place_of(state, frame);

    return admit(state, &place);
}

/* Gives the latest visit, which was admitted, a phase to reach. Returns whether it has one. */
static bool choose_target_phase(struct state *state)
{
    struct site_counters counters = state->latest.visit.counters;

    state->target_phase = PHASE_ANY;
    if (collector_kind == KIND_STEP && options.per_site.number && counters.site &&
        !lua_is_like_5_1())
        state->target_phase = phase_choose(counters);
    return state->target_phase != PHASE_ANY;
}

/* It is legal to collect here only if Lua has just run the slice that the visit asked for. */
static void run_to_target_phase(struct state *state, lua_State *coroutine)
{
    enum phase target_phase = state->target_phase;

    visit_poll(state);
    state->target_phase = PHASE_ANY;
    if (target_phase != PHASE_ANY && !state->pacer.is_requested &&
        phase_reach(&state->pacer, coroutine, target_phase))
        cooldown_begin(&state->cooldown, target_phase);
}

/* A hook of ours runs once. Returns the coroutine's state, or NULL. */
static struct state *remove_hook(lua_State *coroutine, lua_hook_fn *hook)
{
    if (lua.lua_gethook(coroutine) == hook)
        lua.lua_sethook(coroutine, NULL, 0, 0);
    return state_of(coroutine);
}

static void after_slice(lua_State *coroutine, lua_Debug *event)
{
    struct state *state = remove_hook(coroutine, after_slice);
    int saved = errno;

    (void)event;
    if (state)
        run_to_target_phase(state, coroutine);
    errno = saved;
}

/* The table's own check has passed, with no instruction since, so this makes another. */
static void after_constructor(lua_State *coroutine, lua_Debug *event)
{
    struct state *state = remove_hook(coroutine, after_constructor);
    int saved = errno;
    bool admitted = false;

    (void)event;
    if (!state)
        return;
    pacer_release(&state->pacer);
    /* The hook runs in another call if the constructor ended in an error. */
    if (state->constructor.call != coroutine_call(coroutine))
        return;
    visit_poll(state);
    if (visit_is_due()) {
        struct frame frame;

        frame_find_previous(&frame, coroutine);
        if ((admitted = admit_frame(state, &frame)))
            choose_target_phase(state);
    }
    coroutine_leave_hook(coroutine, state->constructor.top);
    if (admitted && collector_kind != KIND_STEP && pacer_checks_are_minor(&state->pacer))
        lua.lua_gc(coroutine, LUA_GCCOLLECT);
    else
        coroutine_check(coroutine);
    run_to_target_phase(state, coroutine);
    errno = saved;
}

static NOINLINE void visit_frame(struct state *state, size_t tag, size_t size)
{
    struct frame frame;

    state_find_frame(state, &frame);
    if (frame_line_is_stale(&frame, tag, size) && frame_hook_next(&frame, after_constructor)) {
        state->constructor.call = coroutine_call(frame.coroutine);
        state->constructor.top = lua.lua_gettop(frame.coroutine);
        pacer_hold(&state->pacer);
    } else if (admit_frame(state, &frame) && is_object_tag(tag) && choose_target_phase(state)) {
        /* visit_return serves a call from native code. A new coroutine would inherit the hook. */
        if (!lua_native_caller && (tag == LUA_TTHREAD || !frame_hook_next(&frame, after_slice)))
            state->target_phase = PHASE_ANY;
    }
}

static void visit(struct state *state, size_t tag, size_t size)
{
    enum activity activity = pacer_activity(&state->pacer);
    int saved = errno;

    if (activity == ACTIVITY_INTERNAL || !pacer_is_running(&state->pacer))
        return;
    /* A trace keeps its frames in registers, so all traces are one site. */
    if (activity == ACTIVITY_PROGRAM && sites_wanted())
        visit_frame(state, tag, size);
    else
        admit(state, &(struct place){0});
    pacer_exclude(&state->pacer, size);
    errno = saved;
}

/* From 5.3 on, Lua answers a failed request with an emergency collection, and tries again. A
 * major visit needs that for a string from native code: the check comes after the copy, too late to
 * show that its source was dead. An allocator that the program has put in front of ours might treat
 * the failure as an error. */
static bool should_fail(const struct state *state, size_t tag)
{
    return state->latest.admitted && !lua_is_like_5_1() && state_is_wrapped(state) &&
           (collects_by_failing(state) ||
            (collector_kind == KIND_MAJOR && tag == LUA_TSTRING && lua_native_caller));
}

bool visit_allocation(struct state *state, size_t tag, size_t size)
{
    state->latest.awaits_check = state->latest.admitted = false;
    if (visit_is_due())
        visit(state, tag, size);
    state->failed = should_fail(state, tag);
    return !state->failed;
}

/* An emergency collection runs no finalizers, so the next check is asked for those. */
void visit_retry(struct state *state)
{
    state->failed = false;
    end_collection(state, collection_end);
    pacer_request(&state->pacer, true);
}

/* 5.1 and LuaJIT check before they allocate, so a call's check serves the visit before it. That
 * visit's site may have used up its collections, so the call's own site is asked too. */
static NOINLINE void revisit(struct state *state)
{
    struct frame frame;
    int saved = errno;

    state->latest.awaits_check = false;
    if (!pacer_is_running(&state->pacer) || this_thread.paused || this_thread.uncounted)
        return;
    state_find_frame(state, &frame);

    struct place place = place_of(state, &frame);

    if (site_visit(&place, &state->latest.visit.counters) && !state->latest.admitted)
        request_collection(state, &state->latest.visit, collector_kind != KIND_STEP);
    errno = saved;
}

void visit_note_call(struct state *state, const void *caller)
{
    /* Calls from finalizers come and go with collections, and a site must not. */
    if (state->latest_call != caller && extension_holds(caller) && pacer_is_running(&state->pacer))
        state->latest_call = caller;
}

void visit_call(struct state *state, const void *caller)
{
    /* A goal that an earlier call left, as by an error, must not make this one collect. */
    state->target_phase = PHASE_ANY;
    visit_poll(state);
    if (sites_wanted())
        visit_note_call(state, caller);
    if (visit_is_due())
        visit(state, 0, 0);
    else if (state->latest.awaits_check)
        revisit(state);
}

void visit_return(struct state *state, lua_State *coroutine)
{
    if (state->target_phase != PHASE_ANY) {
        int saved = errno;

        run_to_target_phase(state, coroutine);
        errno = saved;
    }
}
