/* A correct extension whose calls make places that are not its own. */
#include <lauxlib.h>
#include <lua.h>

static int call_back(lua_State *L)
{
    lua_call(L, 0, 0);
    return 0;
}

/* It ends in a tail call. */
static int fail(lua_State *L)
{
    return luaL_error(L, "failure number %d", 7);
}

/* It allocates nothing. */
static int peek(lua_State *L)
{
    return *luaL_checkstring(L, 1) == '\0';
}

int luaopen_calls(lua_State *L)
{
    lua_pushcfunction(L, call_back);
    lua_setglobal(L, "call_back");
    lua_pushcfunction(L, fail);
    lua_setglobal(L, "fail");
    lua_pushcfunction(L, peek);
    lua_setglobal(L, "peek");
    return 0;
}
