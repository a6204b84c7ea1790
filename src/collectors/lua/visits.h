/* From a collection that is due to one that a state has run.
 *
 * A visit is made where Lua allocates or native code calls it, and only asks for the
 * collection, which Lua runs at its next check. The journal has it from the request on, so that
 * it is there if the collection crashes, and takes it back if the check never comes. */
#ifndef GCSTRESS_COLLECTORS_LUA_VISITS_H
#define GCSTRESS_COLLECTORS_LUA_VISITS_H

#include "collectors/lua/state.h"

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
