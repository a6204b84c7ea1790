/* Runs a state's collector to a chosen phase of its cycle, in Lua 5.3 and later.
 *
 * A hunt collects only a few times at each site. So few slices would never add up to a cycle, and
 * a site would meet whichever phase the others happened to leave. */
#ifndef GCSTRESS_COLLECTORS_LUA_PHASES_H
#define GCSTRESS_COLLECTORS_LUA_PHASES_H

#include "collectors/lua/pacer.h"
#include "core/site.h"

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
struct stay {
    int line;        /* of the latest visit */
    unsigned lines;  /* how many more times that may change */
    unsigned visits; /* bounds a loop on one line */
};

void stay_begin(struct stay *stay, enum phase phase);

static inline bool stay_is_over(const struct stay *stay)
{
    return stay->lines == 0 || stay->visits == 0;
}

/* Counts any visit, and returns whether it ends a stay. */
bool stay_ends_at(struct stay *stay, int line);

/* Finishes the cycle that is under way, and runs another up to the phase. Call it only where Lua
 * may collect, and not from its allocator. False if the collector cannot run in steps. */
bool phase_reach(struct pacer *pacer, lua_State *coroutine, enum phase phase);

#endif
