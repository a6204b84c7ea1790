/* Runs a chunk in the Lua library that it is given, which it knows only through dlsym. */
#include "../../programs/check.h"

#include <dlfcn.h>

#define CALL(result, name, ...) ((result(*)(__VA_ARGS__))dlsym(library, #name))

int main(int count, char **arguments)
{
    CHECK(count == 3);

    void *library = dlopen(arguments[1], RTLD_NOW);

    CHECK(library);

    void *state = CALL(void *, luaL_newstate, void)();

    CHECK(CALL(int, luaL_loadstring, void *, const char *)(state, arguments[2]) == 0);
    if (dlsym(library, "lua_callk"))
        CALL(void, lua_callk, void *, int, int, long, void *)(state, 0, 0, 0, NULL);
    else
        CALL(void, lua_call, void *, int, int)(state, 0, 0);
    CALL(void, lua_close, void *)(state);
    return 0;
}
