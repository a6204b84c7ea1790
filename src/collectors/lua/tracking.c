#include "collectors/lua/tracking.h"

#include "collectors/lua/visits.h"
#include "core/charge.h"
#include "evidence/poison.h"
#include "journal/writer.h"
#include "platform/elf/thunk.h"

static bool block_holds(const void *block, size_t size, const void *address)
{
    return (uintptr_t)address - (uintptr_t)block < size;
}

static void forget(struct state *state)
{
    visit_abandon(state);
    state_release(state);
}

static void before_freeing(struct state *state, void *data, void *block, size_t size)
{
    if (block_holds(block, size, state->entered))
        state->entered = NULL;
    if (block_holds(block, size, state->pacer.main)) {
        forget(state);
    } else if (pacer_is_closing(&state->pacer) && state_is_tracked(state)) {
        /* LuaJIT unmaps its arena only if it finds its own allocator in place. */
        lua.lua_setallocf(state->pacer.main, state->allocate, data);
        forget(state);
    }
    if (poisoning)
        poison_fill(block, POISON_DEAD, size);
}

static bool is_open(struct state *state)
{
    /* Only the state's own thread stores it while it is. */
    return atomic_load_explicit(&state->global, memory_order_relaxed);
}

static void *allocate_tracked(void *data, void *block, size_t old_size, size_t size,
                              struct state *state)
{
    lua_allocate_fn *allocate = state->allocate;

    if (size > 0 && state->failed) {
        visit_retry(state);
    } else if (size > 0) {
        charge(size, CALLER());
        if (is_open(state)) {
            visit_poll(state);
            if (!block && !visit_allocation(state, old_size, size))
                return NULL;
        }
    } else if (block && is_open(state)) {
        visit_poll(state);
        before_freeing(state, data, block, old_size);
    }
    uncounted_begin();

    void *result = allocate(data, block, old_size, size);

    uncounted_end();
    return result;
}

static any_fn *enter(void *state, uintptr_t arguments[6], const void *caller)
{
    (void)caller;
    arguments[4] = (uintptr_t)state;
    return (any_fn *)allocate_tracked;
}

lua_allocate_fn *untracked_allocator(lua_allocate_fn *allocate)
{
    if (module_holds(module_self(), (void *)allocate))
        for (struct state *state = states_first(); state; state = state->next)
            if (state->entry == allocate)
                return state->allocate;
    return allocate;
}

void track(lua_State *main)
{
    void *data;
    lua_allocate_fn *allocate = lua.lua_getallocf(main, &data);
    struct state *state = state_of(main);
    struct pacer pacer;

    if (state && state->entry == allocate)
        return;
    /* Its program replaced the allocator unseen, and may yet call the entry point. */
    if (state)
        state_publish(state, NULL);
    if (!pacer_init(&pacer, main)) {
        journal_note("a Lua state is not laid out as its version should be, so it is not stressed");
        return;
    }
    allocate = untracked_allocator(allocate);
    state = state_take();
    if (state && !state->entry && !(state->entry = (lua_allocate_fn *)thunk_new(enter, state))) {
        state_release(state);
        state = NULL;
    }
    if (!state) {
        journal_note("too many Lua states were open at once, so some are not stressed");
        return;
    }
    state->allocate = allocate;
    state->pacer = pacer;
    state->entered = NULL;
    state->booted = state->latest.awaits_check = false;
    state_publish(state, pacer.global);
    lua.lua_setallocf(main, state->entry, data);
}
