/* Which Lua this process has, and the public functions that are called here. A process is
 * stressed in one version only. */
#ifndef GCSTRESS_COLLECTORS_LUA_API_H
#define GCSTRESS_COLLECTORS_LUA_API_H

#include "platform/compiler.h"
#include "platform/elf/module.h"

typedef struct lua_State lua_State; /* a coroutine, or a state's main one */
typedef struct lua_Debug lua_Debug;
typedef void *lua_allocate_fn(void *data, void *block, size_t old_size, size_t size);
typedef int lua_c_fn(lua_State *coroutine);
typedef void lua_hook_fn(lua_State *coroutine, lua_Debug *record);

enum lua_version { LUA_5_1, LUA_JIT, LUA_5_3, LUA_5_4, LUA_5_5, LUA_UNKNOWN };

/* For lua_gc. Those with no version in their name are the same in all. */
enum {
    LUA_GCSTOP = 0,
    LUA_GCRESTART = 1,
    LUA_GCCOLLECT = 2,
    LUA_GCCOUNT = 3,
    LUA_GCCOUNTB = 4,
    LUA_GCSTEP = 5,
    V51_GCSETSTEPMUL = 7, /* also LuaJIT */
    V53_GCISRUNNING = 9,  /* also LuaJIT and 5.4 */
    V54_GCINC = 11,
    V55_GCISRUNNING = 6,
    V55_GCINC = 8,
    V55_GCPARAM = 9,
};

/* Types of values and, from 5.3 on, the tags with which Lua asks its allocator for a new object. */
enum { LUA_TSTRING = 4, LUA_TTABLE = 5, LUA_TTHREAD = 8, LUA_LAST_OBJECT_TAG = 10 };

static inline bool is_object_tag(size_t tag)
{
    return tag >= LUA_TSTRING && tag <= LUA_LAST_OBJECT_TAG;
}

/* None of these leads to a hook. */
struct lua_api {
    enum lua_version version;
    struct module library;
    bool may_fail_anywhere; /* it survives a failed request for any block, not only an object */

    int (*lua_gc)(lua_State *coroutine, int what, ...);
    lua_allocate_fn *(*lua_getallocf)(lua_State *coroutine, void **data);
    void (*lua_setallocf)(lua_State *coroutine, lua_allocate_fn *allocate, void *data);
    int (*lua_getstack)(lua_State *coroutine, int level, lua_Debug *record);
    int (*lua_getinfo)(lua_State *coroutine, const char *what, lua_Debug *record);
    lua_hook_fn *(*lua_gethook)(lua_State *coroutine);
    void (*lua_sethook)(lua_State *coroutine, lua_hook_fn *hook, int mask, int count);
    int (*lua_status)(lua_State *coroutine);
    int (*lua_gettop)(lua_State *coroutine);
    void (*lua_settop)(lua_State *coroutine, int index);
    int (*lua_type)(lua_State *coroutine, int index);
    const char *(*lua_tolstring)(lua_State *coroutine, int index, size_t *length);
    lua_State *(*lua_tothread)(lua_State *coroutine, int index);
    lua_c_fn *(*lua_tocfunction)(lua_State *coroutine, int index);
    void (*lua_pushstring)(lua_State *coroutine, const char *string);
    void (*lua_pushcclosure)(lua_State *coroutine, lua_c_fn *function, int upvalues);
    void (*lua_getfield)(lua_State *coroutine, int index, const char *key);
    void (*lua_setfield)(lua_State *coroutine, int index, const char *key);

    /* NULL in 5.1 and LuaJIT, where they are macros. */
    void (*lua_getglobal)(lua_State *coroutine, const char *name);
    void (*lua_setglobal)(lua_State *coroutine, const char *name);
};

extern HIDDEN struct lua_api lua;

enum lua_version lua_version_in(const struct module *module);

/* Fills in `lua`. Call it before any hook is published. False if the version is unknown. */
bool lua_bind(const struct module *library);

/* LuaJIT has the collector of 5.1, and its C interface. */
static inline bool lua_is_like_5_1(void)
{
    return lua.version == LUA_5_1 || lua.version == LUA_JIT;
}

/* 5.5 has the interpreter of 5.4. */
static inline bool lua_is_like_5_4(void)
{
    return lua.version == LUA_5_4 || lua.version == LUA_5_5;
}

/* A field of one of Lua's own structures. */
#define LUA_FIELD(type, structure, offset) (*(type *)((char *)(structure) + (offset)))

#endif
