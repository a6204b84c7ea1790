/* Lua 5.1, 5.3, 5.4 and 5.5, and LuaJIT 2.1: in the executable, linked, or loaded later. */
#include "collectors/collector.h"
#include "collectors/lua/hooks.h"
#include "journal/writer.h"

#include <sys/single_threaded.h>

/* A program that has left luaL_openlibs out, as Redis has, keeps its states out of reach. */
static bool lives_in(const struct module *module)
{
    return module_symbol(module, "lua_newstate") &&
           (module_symbol(module, "luaL_openlibs") ||
            module_symbol(module, "luaL_openselectedlibs"));
}

enum { KINDS_OF_EVERY_LUA = KIND_BIT(KIND_MAJOR) | KIND_BIT(KIND_STEP) };

static bool library_is_executable;

static bool attach(const struct module *library)
{
    if (!lua_bind(library)) {
        journal_note("this version of Lua is unknown, so it is not stressed");
        return false;
    }
    library_is_executable = !library->path[0];
    /* 5.1 and LuaJIT take a failed request for an error. */
    if (lua_is_like_5_1())
        collector_offer_kinds(KINDS_OF_EVERY_LUA);
    discovery_attach();
    calls_attach();
    lua_verifier_attach();
    return true;
}

static bool is_another_version(const struct module *module, void *data)
{
    (void)data;
    return lives_in(module) && lua_version_in(module) != lua.version;
}

/* Attaching has published a hook under this name, so a new copy of the library has none. */
static bool is_attached_library(const struct module *module)
{
    return module_holds(module_self(), module_symbol(module, "lua_newstate"));
}

static bool is_library_loaded(void)
{
    struct module module;

    return module_at((void *)lua.library.start, &module) && is_attached_library(&module);
}

static bool attach_if_same_version(const struct module *module, void *data)
{
    (void)data;
    return lives_in(module) && lua_version_in(module) == lua.version && attach(module);
}

static bool adopt(const struct module *module)
{
    bool is_lua = lives_in(module);

    if (!is_lua && !module_imports_prefix(module, "lua_") &&
        !module_imports_prefix(module, "luaL_"))
        return false;

    /* The library may have been unloaded, and loaded again. */
    bool has_library = is_library_loaded() || modules_find(attach_if_same_version, NULL);

    if (is_lua && is_attached_library(module)) {
        discovery_adopt(module);
    } else if (is_lua) {
        /* An executable's own copy stands before any library of its version. */
        if (!library_is_executable || is_another_version(module, NULL))
            journal_note("the process has several copies of Lua, and only the first is stressed");
    } else if (has_library && !modules_find(is_another_version, NULL)) {
        /* With two versions, an import that is not bound yet might mean either. */
        discovery_adopt(module);
        calls_adopt(module);
    }
    return !is_lua;
}

static void finish(void)
{
    for (struct state *state = states_first(); state; state = state->next) {
        visit_cancel(state);
        /* Another thread might still be using the state. */
        if (__libc_single_threaded)
            arena_check(state);
    }
    if (!states_first())
        journal_note("Lua is loaded, but no state was found to stress");
}

const struct collector lua_collector = {
    .lives_in = lives_in,
    .kinds = KINDS_OF_EVERY_LUA | KIND_BIT(KIND_EMERGENCY),
    .attach = attach,
    .adopt = adopt,
    .finish = finish,
};
