#include "collectors/lua/visits.h"

#include "collectors/collector.h"
#include "collectors/lua/frames.h"
#include "core/thread.h"

#include <errno.h>

/* From 5.3 on, the tags of new objects run from strings to prototypes. Other blocks may be the
 * collector's own, and no check follows them. */
enum { STRING_TAG = 4, LAST_OBJECT_TAG = 10 };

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

void visit_abandon(struct state *state)
{
    conclude(state, collection_cancel);
}

/* Visits before one check share its collection. */
static void ask(struct state *state, const struct visit *visit)
{
    if (state->pacer.asked)
        return;
    state->visit = *visit;
    collector_begin(&state->visit);
    /* The program runs on until the check. */
    uncounted_end();
    pacer_ask(&state->pacer, collector_kind == KIND_MAJOR);
    /* Pairs with the acquire in conclude. */
    atomic_store_explicit(&state->collecting, true, memory_order_release);
}

static void admit(struct state *state, const struct place *place)
{
    bool admitted = visit_admit(&state->latest.visit, place);

    state->latest.awaits_check = state->latest.visit.counters.site && lua_is_like_5_1();
    state->latest.admitted = admitted;
    /* A check stops at the end of a cycle, and one that Lua began earlier would spare all that has
     * died since. So let none stay open. */
    if (admitted)
        ask(state, &state->latest.visit);
    else if (collector_kind == KIND_MAJOR && !state->pacer.asked &&
             pacer_is_mid_cycle(&state->pacer))
        pacer_ask(&state->pacer, true);
}

static void find_running(struct state *state, struct frame *frame)
{
    /* Only the allocator can tell that `entered` has been freed. */
    bool is_entered = state->entered != state->pacer.main && state_is_tracked(state) &&
                      coroutine_is_active(state->entered);

    frame_find(frame, is_entered ? state->entered : state->pacer.main);
}

static struct place place_of(struct state *state, struct frame *frame)
{
    struct place place = frame_place(frame);

    state->booted |= place.script != NULL;
    place.native = lua_native_caller;
    place.loading = !place.native && (place.loading || !state->booted);
    return place;
}

static void admit_frame(struct state *state, struct frame *frame)
{
    struct place place = place_of(state, frame);

    admit(state, &place);
}

/* The table's own check has passed, with no instruction since, so this makes another. */
static void after_constructor(lua_State *coroutine, lua_Debug *event)
{
    struct state *state = state_of(coroutine);
    int saved = errno;

    (void)event;
    if (lua.lua_gethook(coroutine) == after_constructor)
        lua.lua_sethook(coroutine, NULL, 0, 0);
    if (!state)
        return;
    pacer_release(&state->pacer);
    /* An error has come between. */
    if (state->constructor.call != coroutine_call(coroutine))
        return;
    visit_poll(state);
    if (visit_is_due()) {
        struct frame frame;

        frame_find_previous(&frame, coroutine);
        admit_frame(state, &frame);
    }
    coroutine_check(coroutine, state->constructor.top);
    visit_poll(state);
    errno = saved;
}

static NOINLINE void visit_frame(struct state *state, size_t tag, size_t size)
{
    struct frame frame;

    find_running(state, &frame);
    if (frame_lags(&frame, tag, size) && frame_hook_next(&frame, after_constructor)) {
        state->constructor.call = coroutine_call(frame.coroutine);
        state->constructor.top = lua.lua_gettop(frame.coroutine);
        pacer_hold(&state->pacer);
    } else {
        admit_frame(state, &frame);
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
    pacer_discount(&state->pacer, size);
    errno = saved;
}

/* 5.3 and 5.4 check after they have made an object, too late to show that its contents were copied
 * from a dead one. But when a request fails they collect at once and try again. A program that has
 * put its own allocator in front might take the failure to heart. */
static bool should_fail(const struct state *state, size_t tag)
{
    return state->latest.admitted && lua_native_caller && !lua_is_like_5_1() &&
           collector_kind == KIND_MAJOR && tag == STRING_TAG && state_is_tracked(state);
}

bool visit_allocation(struct state *state, size_t tag, size_t size)
{
    state->latest.awaits_check = state->latest.admitted = false;
    if ((lua_is_like_5_1() || (tag >= STRING_TAG && tag <= LAST_OBJECT_TAG)) && visit_is_due())
        visit(state, tag, size);
    state->failed = should_fail(state, tag);
    return !state->failed;
}

/* That collection ran no finalizers, which leaves the check something to do. */
void visit_retry(struct state *state)
{
    state->failed = false;
    conclude(state, collection_end);
    pacer_ask(&state->pacer, true);
}

/* 5.1 and LuaJIT check before they allocate, so a call's check belongs to the point before it.
 * Were that point's site the only one asked, a busy line could hide the calls after it. */
static NOINLINE void revisit(struct state *state)
{
    struct frame frame;
    int saved = errno;

    state->latest.awaits_check = false;
    if (!pacer_is_running(&state->pacer) || this_thread.paused || this_thread.uncounted)
        return;
    find_running(state, &frame);

    struct place place = place_of(state, &frame);

    if (site_visit(&place, &state->latest.visit.counters) && !state->latest.admitted)
        ask(state, &state->latest.visit);
    errno = saved;
}

void visit_call(struct state *state)
{
    visit_poll(state);
    if (visit_is_due())
        visit(state, 0, 0);
    else if (state->latest.awaits_check)
        revisit(state);
}
