/* The allocator that stands before each state's own: it charges the clock, poisons, and visits.
 *
 * Programs keep their context in an allocator's data, so that is left alone, and each state is
 * told apart by an entry point of its own. */
#ifndef GCSTRESS_COLLECTORS_LUA_TRACKING_H
#define GCSTRESS_COLLECTORS_LUA_TRACKING_H

#include "collectors/lua/api.h"

/* Tracks a state from now on, or notes why not. Does nothing if it is tracked already. */
void track(lua_State *main);

/* The program's allocator behind an entry point; any other function is its own result. */
lua_allocate_fn *untracked_allocator(lua_allocate_fn *allocate);

#endif
