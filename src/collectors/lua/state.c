#include "collectors/lua/state.h"

#include "platform/pages.h"

static struct state *_Atomic states;

struct state *states_first(void)
{
    /* Pairs with the release in state_take. */
    return atomic_load_explicit(&states, memory_order_acquire);
}

static bool stands_for(struct state *state, const void *global)
{
    /* Pairs with the release in state_publish. */
    return atomic_load_explicit(&state->global, memory_order_acquire) == global;
}

struct state *state_of(lua_State *coroutine)
{
    static THREAD_LOCAL struct state *latest;
    void *global = global_of(coroutine);

    if (!global)
        return NULL;
    if (latest && stands_for(latest, global))
        return latest;
    for (struct state *state = states_first(); state; state = state->next)
        if (stands_for(state, global))
            return latest = state;
    return NULL;
}

struct state *state_take(void)
{
    struct state *state;

    /* Pairs with the release in state_release. */
    for (state = states_first(); state; state = state->next)
        if (!atomic_exchange_explicit(&state->taken, true, memory_order_acquire))
            return state;
    if (!(state = pages_carve(sizeof *state)))
        return NULL;
    atomic_init(&state->taken, true);
    state->next = states_first();
    /* Pairs with the acquire in states_first. */
    while (!atomic_compare_exchange_weak_explicit(&states, &state->next, state,
                                                  memory_order_acq_rel, memory_order_acquire))
        continue;
    return state;
}

void state_publish(struct state *state, void *global)
{
    /* Pairs with the acquire in stands_for. */
    atomic_store_explicit(&state->global, global, memory_order_release);
}

void state_release(struct state *state)
{
    state_publish(state, NULL);
    /* Pairs with the acquire in state_take. */
    atomic_store_explicit(&state->taken, false, memory_order_release);
}

void state_find_frame(struct state *state, struct frame *frame)
{
    /* Only the allocator can tell that `entered` has been freed. */
    bool is_entered = state->entered != state->pacer.main && state_is_wrapped(state) &&
                      coroutine_is_active(state->entered);

    frame_find(frame, is_entered ? state->entered : state->pacer.main);
}
