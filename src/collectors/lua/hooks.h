/* How the collector follows a Lua program: through its new states, each state's allocator, and the
 * calls that native code makes into Lua. */
#ifndef GCSTRESS_COLLECTORS_LUA_HOOKS_H
#define GCSTRESS_COLLECTORS_LUA_HOOKS_H

#include "collectors/lua/state.h"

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

/* arena.c stands before LuaJIT's own allocator in a state whose `arena.is_checked`. A block must be
 * poisoned before it is freed here. */
void *arena_allocate(struct state *state, void *data, void *block, size_t old_size, size_t size);

/* Both check the poison of the blocks that are held back, and the first frees them. */
void arena_drain(struct state *state, void *data);
void arena_check(struct state *state);

/* verifier.c. Under verifying_fully, the allocator says which state this thread uses, and whether
 * a block is being freed or moved. A call says what pointer native code has been given. */
void lua_verifier_attach(void);
void lua_verifier_enter(struct state *state, bool is_changing);
void lua_verify_pointer(struct state *state, const void *pointer, const char *type);

/* visits.c: From a collection that is due to one that a state has run.
 *
 * A visit is made where Lua allocates or native code calls it, and only asks for the collection,
 * which Lua runs at its next check. The journal has it from the request on, so that it is there if
 * the collection crashes, and takes it back if the check never comes. */

/* The return address of the call that native code is making into Lua on this thread, or NULL. */
extern HIDDEN THREAD_LOCAL const void *lua_native_caller;

/* Inside the allocator, at a legal place. From 5.3 on, `tag` is the type of a new object, or 0. If
 * this returns false the request must fail, and visit_retry must precede the next. */
bool visit_allocation(struct state *state, size_t tag, size_t size);
void visit_retry(struct state *state);

/* On entry to a call from native code that may allocate, and as it returns. */
void visit_call(struct state *state, const void *caller);
void visit_return(struct state *state, lua_State *coroutine);

/* On entry to any other call from native code. */
void visit_note_call(struct state *state, const void *caller);

/* Looks whether Lua has collected as it was asked to. */
void visit_poll(struct state *state);

/* Lua will not collect as it was asked to. Reads nothing of Lua's, and may run on any thread. */
void visit_cancel(struct state *state);

#endif
