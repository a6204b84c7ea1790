#include "collectors/lua/hooks.h"

#include "core/charge.h"
#include "evidence/poison.h"
#include "evidence/verifier.h"
#include "journal/writer.h"
#include "platform/elf/thunk.h"

#include <string.h>

static bool block_holds(const void *block, size_t size, const void *address)
{
    return (uintptr_t)address - (uintptr_t)block < size;
}

static void forget_state(struct state *state, void *data)
{
    state->core_callers.candidate = NULL;
    if (state->arena.is_checked)
        arena_drain(state, data);
    visit_cancel(state);
    state_release(state);
}

/* Returns whether the state's record has been given up, so that another thread may take it. */
static bool before_freeing(struct state *state, void *data, void *block, size_t size)
{
    /* LuaJIT unmaps its arena only if it finds its own allocator in place. That one could not free
     * a block with guard pages. */
    bool unwraps = pacer_is_closing(&state->pacer) && state_is_wrapped(state) && !verifying_fully();
    bool is_last = unwraps || block_holds(block, size, state->pacer.main);

    if (block_holds(block, size, state->entered))
        state->entered = NULL;
    if (unwraps)
        lua.lua_setallocf(state->pacer.main, state->allocate, data);
    if (is_last)
        forget_state(state, data);
    if (poisoning)
        poison_fill(block, POISON_DEAD, size);
    return is_last;
}

/* Lua's buffers, and hosts, call the allocator too, and take a failure for an error. The core
 * differs from them in that it counts the bytes, which shows by the next call. */
static void learn_core_caller(struct state *state)
{
    const void **known = state->core_callers.known, *candidate = state->core_callers.candidate;

    state->core_callers.candidate = NULL;
    if (!candidate || pacer_bytes_in_use(&state->pacer) != state->core_callers.bytes_if_core)
        return;
    memmove(known + 1, known, sizeof state->core_callers.known - sizeof *known);
    known[0] = candidate;
}

static bool is_core_caller(struct state *state, const void *caller, size_t growth)
{
    for (size_t i = 0; i < COUNT_OF(state->core_callers.known); i++)
        if (state->core_callers.known[i] == caller)
            return true;
    state->core_callers.candidate = caller;
    state->core_callers.bytes_if_core = pacer_bytes_in_use(&state->pacer) + growth;
    return false;
}

/* For a new block, Lua passes a tag in place of the old size. */
static bool is_legal_place(struct state *state, const void *block, size_t old_size, size_t size,
                           const void *caller)
{
    size_t had = block ? old_size : 0;

    if (!block && (lua_is_like_5_1() || is_object_tag(old_size)))
        return true;
    return lua.may_fail_anywhere && size > had && !pacer_is_busy(&state->pacer) &&
           is_core_caller(state, caller, size - had);
}

static void *forward(struct state *state, void *data, void *block, size_t old_size, size_t size)
{
    uncounted_begin();

    void *result = state->arena.is_checked ? arena_allocate(state, data, block, old_size, size)
                                           : state->allocate(data, block, old_size, size);

    uncounted_end();
    return result;
}

/* Guard pages take a trace in malloc and free, which must know what the state is doing. */
static NOINLINE void *forward_traced(struct state *state, void *data, void *block, size_t old_size,
                                     size_t size)
{
    lua_verifier_enter(state, block != NULL);
    this_thread.is_collecting = size == 0 && (state->pacer.is_requested || state->failed);

    void *result = forward(state, data, block, old_size, size);

    this_thread.is_collecting = false;
    lua_verifier_enter(state, false);
    return result;
}

static void *allocate_wrapped(void *data, void *block, size_t old_size, size_t size,
                              struct state *state)
{
    lua_allocate_fn *allocate = state->allocate;

    learn_core_caller(state);
    if (size > 0 && state->failed) {
        visit_retry(state);
    } else if (size > 0) {
        charge(size, CALLER());
        if (state_is_open(state)) {
            visit_poll(state);
            if (is_legal_place(state, block, old_size, size, CALLER()) &&
                !visit_allocation(state, block ? 0 : old_size, size))
                return NULL;
        }
    } else if (block && state_is_open(state)) {
        visit_poll(state);
        if (before_freeing(state, data, block, old_size))
            return allocate(data, block, old_size, 0);
    }
    return (verifying_fully() ? forward_traced : forward)(state, data, block, old_size, size);
}

static any_fn *enter(void *state, uintptr_t arguments[6], const void *caller)
{
    (void)caller;
    arguments[4] = (uintptr_t)state;
    return (any_fn *)allocate_wrapped;
}

lua_allocate_fn *allocator_unwrapped(lua_allocate_fn *allocate)
{
    if (module_holds(module_self(), (void *)allocate))
        for (struct state *state = states_first(); state; state = state->next)
            if (state->entry == allocate)
                return state->allocate;
    return allocate;
}

/* The arena keeps its own record at the start of its first segment, just before the state. */
static bool is_arena(lua_allocate_fn *allocate, const void *data, const lua_State *main)
{
    enum { JIT_ARENA_RECORD_LIMIT = 4096 };

    return lua.version == LUA_JIT && module_holds(&lua.library, (void *)allocate) &&
           block_holds(data, JIT_ARENA_RECORD_LIMIT, main);
}

void allocator_wrap(lua_State *main)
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
    allocate = allocator_unwrapped(allocate);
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
    state->arena.is_checked = verifying() && poisoning && is_arena(allocate, data, main);
    state->entered = NULL;
    state->latest_call = NULL;
    state->core_callers = (__typeof__(state->core_callers)){0};
    state->target_phase = PHASE_ANY;
    state->cooldown = (struct cooldown){0};
    state->booted = state->latest.awaits_check = false;
    state_publish(state, pacer.global);
    lua.lua_setallocf(main, state->entry, data);
}
