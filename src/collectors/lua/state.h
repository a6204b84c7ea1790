/* What is kept for each Lua state. Like the state itself, a record is used by one thread at a
 * time. Records are reused and never freed. */
#ifndef GCSTRESS_COLLECTORS_LUA_STATE_H
#define GCSTRESS_COLLECTORS_LUA_STATE_H

#include "collectors/lua/frames.h"
#include "collectors/lua/pacer.h"
#include "core/visit.h"

#include <stdatomic.h>

struct state {
    struct state *next;
    atomic_bool taken;
    void *_Atomic global; /* NULL unless the record stands for an open state */

    lua_allocate_fn *entry;    /* what Lua calls; each record has its own, for good */
    lua_allocate_fn *allocate; /* the program's */
    struct pacer pacer;

    struct {
        bool is_checked;
        unsigned turn;
        struct held_block {
            void *start;
            size_t size;
        } held[512];
    } arena;

    const void *user;   /* under verifying_fully, stands for the thread that last used the state */
    lua_State *entered; /* the coroutine that native code last ran; NULL once it is freed */
    bool booted;        /* a function in Lua has been seen to run */

    /* An address in the extension that last called Lua, until a visit is made outside its call. */
    const void *latest_call;

    /* The places from which Lua's core asks for memory, and so repeats a request that fails. */
    struct {
        const void *known[8];
        const void *candidate;
        size_t bytes_if_core; /* what Lua will count as in use if the candidate is one of them */
    } core_callers;

    enum phase target_phase; /* of the latest visit, until the collector has been run there */
    struct cooldown cooldown;

    atomic_bool collecting; /* `visit` has begun, and Lua has not yet been seen to collect */
    struct visit visit;
    bool failed; /* a request was made to fail, and Lua is about to repeat it */

    struct {
        struct visit visit;
        bool admitted;
        bool awaits_check; /* in 5.1 and LuaJIT: no allocation or call has been seen since */
    } latest;

    struct {
        void *call;
        int top;
    } constructor; /* the table whose visit waits for the next instruction */
};

/* The record of a coroutine's state, or NULL. */
struct state *state_of(lua_State *coroutine);

/* False once the program has put an allocator of its own in place, through a call not hooked. */
static inline bool state_is_wrapped(const struct state *state)
{
    return lua.lua_getallocf(state->pacer.main, NULL) == state->entry;
}

/* For the thread that is using the state, which alone may close it. */
static inline bool state_is_open(struct state *state)
{
    return atomic_load_explicit(&state->global, memory_order_relaxed);
}

/* Finds the innermost function in Lua that the state is running. */
void state_find_frame(struct state *state, struct frame *frame);

/* For going through all records, taken or not. */
struct state *states_first(void);

/* A record that is no longer in use, or a zeroed one. NULL if there is no memory. */
struct state *state_take(void);
void state_publish(struct state *state, void *global);
void state_release(struct state *state);

#endif
