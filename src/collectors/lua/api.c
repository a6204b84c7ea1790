#include "collectors/lua/api.h"

struct lua_api lua;

/* lua_version changed its type in 5.4, and LuaJIT has one too, so other symbols say how to ask. */
enum lua_version lua_version_in(const struct module *module)
{
    void *number = module_symbol(module, "lua_version");

    if (module_symbol(module, "luaJIT_setmode"))
        return module_symbol(module, "luaJIT_profile_start") ? LUA_JIT : LUA_UNKNOWN;
    if (!number)
        return module_symbol(module, "lua_setlevel") ? LUA_5_1 : LUA_UNKNOWN;
    if (module_symbol(module, "lua_newuserdatauv")) {
        double version = ((double (*)(lua_State *))number)(NULL);

        return version == 504 ? LUA_5_4 : version == 505 ? LUA_5_5 : LUA_UNKNOWN;
    }
    if (module_symbol(module, "lua_rotate"))
        return *((const double *(*)(lua_State *))number)(NULL) == 503 ? LUA_5_3 : LUA_UNKNOWN;
    return LUA_UNKNOWN;
}

bool lua_bind(const struct module *library)
{
    static const struct binding needed[] = {
        BINDING(lua, lua_gc),         BINDING(lua, lua_getallocf),    BINDING(lua, lua_setallocf),
        BINDING(lua, lua_getstack),   BINDING(lua, lua_getinfo),      BINDING(lua, lua_gethook),
        BINDING(lua, lua_sethook),    BINDING(lua, lua_status),       BINDING(lua, lua_gettop),
        BINDING(lua, lua_settop),     BINDING(lua, lua_tothread),     BINDING(lua, lua_tocfunction),
        BINDING(lua, lua_pushstring), BINDING(lua, lua_pushcclosure), BINDING(lua, lua_getfield),
        BINDING(lua, lua_setfield),   BINDING(lua, lua_type),         BINDING(lua, lua_tolstring),
    };
    static const struct binding from_5_3[] = {BINDING(lua, lua_getglobal),
                                              BINDING(lua, lua_setglobal)};

    lua.library = *library;
    lua.version = lua_version_in(library);
    /* 5.4.0 to 5.4.2 would start a collection inside their own. lua_closeslot came with 5.4.3. */
    lua.may_fail_anywhere = lua.version == LUA_5_3 || module_symbol(library, "lua_closeslot");
    return lua.version != LUA_UNKNOWN && !module_bind(library, needed, COUNT_OF(needed)) &&
           (lua_is_like_5_1() || !module_bind(library, from_5_3, COUNT_OF(from_5_3)));
}
