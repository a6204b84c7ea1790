/* The figures by which Lua decides when to collect, and how much.
 *
 * Lua looks at them in its checks, the places where every live value is anchored. Nothing here
 * collects: it changes the figures so that the next check does, in whichever coroutine, C function
 * or compiled trace that is. Each function may run inside the state's allocator. */
#ifndef GCSTRESS_COLLECTORS_LUA_PACER_H
#define GCSTRESS_COLLECTORS_LUA_PACER_H

#include "collectors/lua/api.h"

struct pacer {
    lua_State *main;
    void *global; /* what the state's coroutines share */
    bool asked, whole;
    bool made_incremental;
    bool held;
    size_t held_total;
    unsigned char phase; /* the collector's, when it was asked */
    size_t mark;         /* the debt or the threshold that stands for the request */
    size_t discounted;   /* the bytes that this cycle's slices have left out */
    int multiplier;      /* the program's, while 5.1 or LuaJIT runs with another */
};

void *global_of(lua_State *coroutine);
bool coroutine_is_main(lua_State *coroutine);

/* False unless this is a main coroutine whose state is laid out as its version should be. */
bool pacer_init(struct pacer *pacer, lua_State *main);

/* False while the program has stopped the collector, and inside a finalizer. */
bool pacer_is_running(const struct pacer *pacer);
bool pacer_is_mid_cycle(const struct pacer *pacer);

/* Makes the next check run to the end of a cycle, or one small slice. Needs a running collector. */
void pacer_ask(struct pacer *pacer, bool whole);

/* Whether a check has begun on the request. Once it is done, puts back what the request changed
 * and clears `asked`. */
bool pacer_poll(struct pacer *pacer);

/* A slice grows with what was allocated before it. This leaves a new block out of that, up to a
 * limit for each cycle. */
void pacer_discount(struct pacer *pacer, size_t size);

/* Between these, a check of 5.4 is taken but collects nothing. Taking one is what makes its
 * interpreter notice a new hook. Other versions need no such thing. */
void pacer_hold(struct pacer *pacer);
void pacer_release(struct pacer *pacer);

/* Between these, the program's own settings show. */
void pacer_reveal(struct pacer *pacer);
void pacer_conceal(struct pacer *pacer);

enum activity { ACTIVITY_PROGRAM, ACTIVITY_TRACE, ACTIVITY_OWN };

/* What LuaJIT is running: the interpreter or C code, a trace, or its compiler or collector. Every
 * other Lua gives the first. */
enum activity pacer_activity(const struct pacer *pacer);

/* Whether LuaJIT's lua_close has begun to free everything. */
bool pacer_is_closing(const struct pacer *pacer);

#endif
