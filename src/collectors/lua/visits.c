#include "collectors/lua/hooks.h"

#include "collectors/collector.h"
#include "core/thread.h"
#include "journal/writer.h"

#include <errno.h>

/* A hunt prices collections by the number of live objects, which Lua does not count. */
enum { TYPICAL_OBJECT_BYTES = 64 };

THREAD_LOCAL const void *lua_native_caller;

static void conclude(struct state *state, void (*conclusion)(struct visit *visit))
{
    /* Pairs with the release in ask, for a process that exits on another thread. */
    if (atomic_load_explicit(&state->collecting, memory_order_relaxed) &&
        atomic_exchange_explicit(&state->collecting, false, memory_order_acquire)) {
        uncounted_begin();
        conclusion(&state->visit);
    }
}

void visit_poll(struct state *state)
{
    if (state->pacer.asked && pacer_poll(&state->pacer))
        conclude(state, collection_end);
}

void visit_cancel(struct state *state)
{
    conclude(state, collection_cancel);
}

/* Whether an admitted visit makes its request fail, so that Lua runs an emergency collection. */
static bool collects_by_failing(const struct state *state)
{
    return collector_kind == KIND_EMERGENCY ||
           (collector_kind == KIND_MAJOR && pacer_checks_are_minor(&state->pacer));
}

static void ask(struct state *state, const struct visit *visit, bool whole)
{
    /* Visits before one check share its collection. */
    if (collects_by_failing(state) ? state->collecting : state->pacer.asked)
        return;
    state->visit = *visit;
    collector_begin(&state->visit);
    /* The program runs on until the check. */
    this_thread.is_collecting = false;
    uncounted_end();
    pacer_ask(&state->pacer, whole);
    /* Pairs with the acquire in conclude. */
    atomic_store_explicit(&state->collecting, true, memory_order_release);
}

/* Returns whether the visit collects. */
static bool admit(struct state *state, const struct place *place)
{
    bool whole = stay_ends_at(&state->stay, place->line) || collector_kind != KIND_STEP;
    bool admitted = visit_admit(&state->latest.visit, place) && stay_is_over(&state->stay);

    journal_count_live(pacer_bytes_in_use(&state->pacer) / TYPICAL_OBJECT_BYTES);
    state->latest.awaits_check = state->latest.visit.counters.site && lua_is_like_5_1();
    state->latest.admitted = admitted;
    /* A check stops at the end of a cycle, and a cycle that Lua began earlier would spare all that
     * has died since. So finish any that is under way, before a later visit needs a whole one. */
    if (admitted)
        ask(state, &state->latest.visit, whole);
    else if (whole && !state->pacer.asked && pacer_is_mid_cycle(&state->pacer))
        pacer_ask(&state->pacer, true);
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
static bool choose_goal(struct state *state)
{
    struct site_counters counters = state->latest.visit.counters;

    state->goal = PHASE_ANY;
    if (collector_kind == KIND_STEP && options.per_site.number && counters.site &&
        !lua_is_like_5_1())
        state->goal = phase_choose(counters);
    return state->goal != PHASE_ANY;
}

/* It is legal to collect here only if Lua has just run the slice that the visit asked for. */
static void reach_goal(struct state *state, lua_State *coroutine)
{
    enum phase goal = state->goal;

    visit_poll(state);
    state->goal = PHASE_ANY;
    if (goal != PHASE_ANY && !state->pacer.asked && phase_reach(&state->pacer, coroutine, goal))
        stay_begin(&state->stay, goal);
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
        reach_goal(state, coroutine);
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
            choose_goal(state);
    }
    coroutine_leave_hook(coroutine, state->constructor.top);
    if (admitted && collector_kind != KIND_STEP && pacer_checks_are_minor(&state->pacer))
        lua.lua_gc(coroutine, LUA_GCCOLLECT);
    else
        coroutine_check(coroutine);
    reach_goal(state, coroutine);
    errno = saved;
}

static NOINLINE void visit_frame(struct state *state, size_t tag, size_t size)
{
    struct frame frame;

    state_find_frame(state, &frame);
    if (frame_lags(&frame, tag, size) && frame_hook_next(&frame, after_constructor)) {
        state->constructor.call = coroutine_call(frame.coroutine);
        state->constructor.top = lua.lua_gettop(frame.coroutine);
        pacer_hold(&state->pacer);
    } else if (admit_frame(state, &frame) && is_object_tag(tag) && choose_goal(state)) {
        /* visit_return serves a call from native code. A new coroutine would inherit the hook. */
        if (!lua_native_caller && (tag == LUA_TTHREAD || !frame_hook_next(&frame, after_slice)))
            state->goal = PHASE_ANY;
    }
}

static void visit(struct state *state, size_t tag, size_t size)
{
    enum activity activity = pacer_activity(&state->pacer);
    int saved = errno;

    if (activity == ACTIVITY_OWN || !pacer_is_running(&state->pacer))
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
    conclude(state, collection_end);
    pacer_ask(&state->pacer, true);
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
        ask(state, &state->latest.visit, collector_kind != KIND_STEP);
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
    state->goal = PHASE_ANY;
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
    if (state->goal != PHASE_ANY) {
        int saved = errno;

        reach_goal(state, coroutine);
        errno = saved;
    }
}
