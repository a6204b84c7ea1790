/* Where a state's program is. Nothing here allocates or pushes a value, so it may run inside the
 * allocator, unless pacer_is_busy. */
#ifndef GCSTRESS_COLLECTORS_LUA_FRAMES_H
#define GCSTRESS_COLLECTORS_LUA_FRAMES_H

#include "collectors/lua/api.h"
#include "core/site.h"

/* Room for any version's lua_Debug, also where LUA_IDSIZE has been raised to 512. */
struct lua_Debug {
    void *words[80];
};

/* Whether a coroutine is running, or waits for one that it resumed. */
bool coroutine_is_active(lua_State *coroutine);

/* False inside a hook or a finalizer. Always true in 5.3 and LuaJIT. */
bool coroutine_allows_hooks(lua_State *coroutine);

/* The innermost function in Lua of the running coroutine. */
struct frame {
    lua_State *coroutine;
    int level; /* 0 if it is itself running; -1 if there is none */
    lua_Debug record;
};

/* `outer` is the main coroutine, or any active one. */
void frame_find(struct frame *frame, lua_State *outer);

/* The script and its line, which last as long as the frame. It is loading in the top level of a
 * module under `require`. */
struct place frame_place(struct frame *frame);

/* 5.1, 5.4 and 5.5 make a table without saving their position, so the frame shows some earlier
 * line, and which one may depend on past collections. Given a request for a new block, this says
 * whether that may be happening. */
bool frame_line_is_stale(const struct frame *frame, size_t tag, size_t size);

/* Runs `hook` before the next instruction. False if the program has a hook, or is in one. */
bool frame_hook_next(const struct frame *frame, lua_hook_fn *hook);

/* Inside that hook: frame_find, for the instruction that has just run. */
void frame_find_previous(struct frame *frame, lua_State *coroutine);

/* Inside that hook: makes the call look as it did to the constructor, when lua_gettop was `top`. */
void coroutine_leave_hook(lua_State *coroutine, int top);

/* Makes Lua run a check, and allocates nothing. */
void coroutine_check(lua_State *coroutine);

/* Tells one running call from another. Not for LuaJIT. */
void *coroutine_call(lua_State *coroutine);

/* The innermost function of an extension that the coroutine has called and is still in, or NULL. */
const void *coroutine_extension_function(lua_State *coroutine);

#endif
