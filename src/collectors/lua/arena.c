/* LuaJIT takes its blocks from an arena of its own, where the checks on malloc's blocks do not
 * reach. Under STRESS_VERIFY this gives them the same: a quarantine, and at `full` guard pages. */
#include "collectors/lua/hooks.h"
#include "evidence/blocks.h"
#include "evidence/guard.h"
#include "evidence/poison.h"
#include "evidence/verifier.h"

#include <string.h>

enum { LARGEST_HELD_BYTES = 16 << 10 };

static void release(struct state *state, void *data, struct held_block *held,
                    enum fault_moment moment)
{
    if (!held->start)
        return;
    poison_check_block(held->start, held->size, moment);
    state->allocate(data, held->start, held->size, 0);
    held->start = NULL;
}

static void free_block(struct state *state, void *data, void *block, size_t size)
{
    if (guard_holds(block)) {
        guarded_free(block);
    } else if (size > LARGEST_HELD_BYTES || !state_is_open(state)) {
        state->allocate(data, block, size, 0);
    } else {
        struct held_block *held =
            &state->arena.held[state->arena.turn++ % COUNT_OF(state->arena.held)];

        release(state, data, held, FOUND_AT_RELEASE);
        *held = (struct held_block){block, size};
    }
}

void *arena_allocate(struct state *state, void *data, void *block, size_t old_size, size_t size)
{
    if (size == 0) {
        if (block)
            free_block(state, data, block, old_size);
        return NULL;
    }
    if (block && !guard_holds(block))
        return state->allocate(data, block, old_size, size);

    void *fresh = guarded_malloc(size);

    if (!fresh)
        fresh = state->allocate(data, NULL, 0, size);
    if (fresh && block) {
        memcpy(fresh, block, old_size < size ? old_size : size);
        guarded_free(block);
    }
    return fresh;
}

void arena_drain(struct state *state, void *data)
{
    for (size_t i = 0; i < COUNT_OF(state->arena.held); i++)
        release(state, data, &state->arena.held[i], FOUND_AT_EXIT);
}

void arena_check(struct state *state)
{
    for (size_t i = 0; i < COUNT_OF(state->arena.held); i++)
        if (state->arena.held[i].start)
            poison_check_block(state->arena.held[i].start, state->arena.held[i].size,
                               FOUND_AT_EXIT);
}
