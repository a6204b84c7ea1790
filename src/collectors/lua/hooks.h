/* The three ways in which the collector sees a Lua program: its new states, each state's
 * allocator, and the calls that native code makes into Lua. */
#ifndef GCSTRESS_COLLECTORS_LUA_HOOKS_H
#define GCSTRESS_COLLECTORS_LUA_HOOKS_H

#include "collectors/lua/api.h"

/* discovery.c finds each state as it is made, and hides the collector's changes from the program.
 * Where Lua is a library, a state comes from a call that can be hooked. Where it is part of the
 * executable there is no such call, but luaL_openlibs goes through a table that can be changed. */
void discovery_attach(void);
void discovery_adopt(const struct module *module);

/* allocator.c wraps a state's allocator in one that charges the clock, poisons and makes visits.
 * Programs keep their context in an allocator's data, so that is left alone, and each state has an
 * entry point of its own. If the state cannot be wrapped, a note says why. May be repeated. */
void allocator_wrap(lua_State *main);

/* The program's allocator behind an entry point; any other function is its own result. */
lua_allocate_fn *allocator_unwrapped(lua_allocate_fn *allocate);

/* calls.c hooks the calls that native code makes into Lua. They tell a visit its native site, and
 * which coroutine C code has resumed, at far less cost than unwinding the stack. */
void calls_attach(void);
void calls_adopt(const struct module *module);

#endif
