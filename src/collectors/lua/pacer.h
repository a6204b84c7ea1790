/* Lua's pacer: the figures by which it decides when to collect, and how much.
 *
 * Lua looks at them in its checks, which are the places where every live value is anchored. A
 * request changes the figures so that the next check collects, in whichever coroutine, C function
 * or compiled trace that is. Each function but pacer_step may run inside the state's allocator. */
#ifndef GCSTRESS_COLLECTORS_LUA_PACER_H
#define GCSTRESS_COLLECTORS_LUA_PACER_H

#include "collectors/lua/api.h"
#include "core/site.h"

struct pacer {
    lua_State *main;
    void *global; /* what the state's coroutines share */
    bool is_requested, is_full_cycle;
    bool made_incremental;
    bool held;
    size_t held_total;
    unsigned char phase;  /* the collector's, when it was asked */
    size_t request_value; /* the debt or the threshold that stands for the request */
    size_t excluded;      /* the bytes that this cycle's slices have left out */
    int multiplier;       /* the program's, while a request has replaced it */
    uint64_t padding[15]; /* room for a Proto of 5.3; see phases.c */
};

void *global_of(lua_State *coroutine);
bool coroutine_is_main(lua_State *coroutine);

/* False unless this is a main coroutine whose state is laid out as its version should be. */
bool pacer_init(struct pacer *pacer, lua_State *main);

/* False while the program has stopped the collector, and inside a finalizer. */
bool pacer_is_running(const struct pacer *pacer);
bool pacer_is_mid_cycle(const struct pacer *pacer);

/* From 5.4.3 on: whether Lua is inside its collector, or is moving a stack. */
bool pacer_is_busy(const struct pacer *pacer);

/* In the generational mode of 5.5, no request can make a check run a major collection. */
bool pacer_checks_are_minor(const struct pacer *pacer);

size_t pacer_bytes_in_use(const struct pacer *pacer);

/* Lua's own number for the phase of its cycle. From 5.3 on, the numbers grow through a cycle. */
int pacer_phase(const struct pacer *pacer);

/* From 5.3 on: runs the least step that Lua has, now. False if the collector has no steps to run.
 */
bool pacer_step(struct pacer *pacer, lua_State *coroutine);

/* From 5.3 on: lets the program allocate for a good while before Lua runs a slice of its own. */
void pacer_postpone(struct pacer *pacer);

/* Makes the next check run to the end of a cycle, or one small slice. Needs a running collector. */
void pacer_request(struct pacer *pacer, bool is_full_cycle);

/* Whether a check has begun on the request. Once it is done, puts back what the request changed
 * and clears `is_requested`. */
bool pacer_poll(struct pacer *pacer);

/* A slice grows with what was allocated before it. This leaves a new block out of that, up to a
 * limit for each cycle. */
void pacer_exclude(struct pacer *pacer, size_t size);

/* Between these, a check of 5.4 or 5.5 is taken but collects nothing. Taking one is what makes its
 * interpreter notice a new hook. Other versions need no such thing. */
void pacer_hold(struct pacer *pacer);
void pacer_release(struct pacer *pacer);

/* A request overrides the step multiplier. Between these two, the program's own shows. */
void pacer_restore(struct pacer *pacer);
void pacer_override(struct pacer *pacer);

enum activity { ACTIVITY_PROGRAM, ACTIVITY_TRACE, ACTIVITY_INTERNAL };

/* What LuaJIT is running: the interpreter or C code, a trace, or its compiler or collector. Every
 * other Lua gives the first. */
enum activity pacer_activity(const struct pacer *pacer);

/* Whether LuaJIT's lua_close has begun to free everything. */
bool pacer_is_closing(const struct pacer *pacer);

/* phases.c: Runs a state's collector to a chosen phase of its cycle, in Lua 5.3 and later.
 *
 * A hunt collects only a few times at each site. So few slices would never add up to a cycle, and a
 * site would meet whichever phase the others happened to leave. */

enum phase {
    PHASE_ANY,     /* wherever one small slice ends */
    PHASE_MARKED,  /* all that lives is marked, so only write barriers save new objects */
    PHASE_CLEARED, /* weak tables have lost their dead entries, and nothing is freed yet */
    PHASE_SWEPT,   /* dead objects are freed, and finalizers have yet to run */
    PHASES
};

/* Depends only on the site, the number of its visit and STRESS_SEED. Seeds 1 to 4, 5 to 8 and so on
 * give each visit every phase. */
enum phase phase_choose(struct site_counters counters);

/* The program's stay in a phase, during which no visit collects. It is over when zero. */
struct cooldown {
    int line;        /* of the latest visit */
    unsigned lines;  /* how many more times that may change */
    unsigned visits; /* bounds a loop on one line */
};

void cooldown_begin(struct cooldown *cooldown, enum phase phase);

static inline bool cooldown_is_over(const struct cooldown *cooldown)
{
    return cooldown->lines == 0 || cooldown->visits == 0;
}

/* Counts any visit, and returns whether it ends a stay. */
bool cooldown_ends_at(struct cooldown *cooldown, int line);

/* Finishes the cycle that is under way, and runs another up to the phase. Call it only where Lua
 * may collect, and not from its allocator. False if the collector cannot run in steps. */
bool phase_reach(struct pacer *pacer, lua_State *coroutine, enum phase phase);

#endif
