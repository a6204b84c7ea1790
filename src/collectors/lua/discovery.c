#include "collectors/lua/hooks.h"

#include "core/test.h"
#include "core/thread.h"
#include "platform/elf/hook.h"

#include <string.h>

enum { V51_GLOBALS = -10002 }; /* also LuaJIT */

enum { HOOK_NEWSTATE, HOOK_DEFAULT_NEWSTATE, HOOK_GETALLOCF, HOOK_SETALLOCF, HOOK_GC, HOOKS };
static struct hook hooks[HOOKS];

static lua_c_fn *open_package;

/* The same in every state, so every access is relaxed. */
static lua_c_fn *_Atomic collect_garbage;

static lua_State *discover(lua_State *main)
{
    if (main)
        allocator_wrap(main);
    return main;
}

/* Only 5.5 takes a seed. */
static lua_State *hooked_newstate(lua_allocate_fn *allocate, void *data, unsigned seed)
{
    typedef lua_State *newstate_fn(lua_allocate_fn *, void *, unsigned);

    return discover(
        ((newstate_fn *)hooks[HOOK_NEWSTATE].original)(allocator_unwrapped(allocate), data, seed));
}

static lua_State *hooked_default_newstate(void)
{
    return discover(((lua_State * (*)(void)) hooks[HOOK_DEFAULT_NEWSTATE].original)());
}

static lua_allocate_fn *hooked_getallocf(lua_State *coroutine, void **data)
{
    lua_allocate_fn *allocate = lua.lua_getallocf(coroutine, data);
    struct state *state = state_of(coroutine);

    return state && allocate == state->entry ? state->allocate : allocate;
}

static void hooked_setallocf(lua_State *coroutine, lua_allocate_fn *allocate, void *data)
{
    struct state *state = state_of(coroutine);

    if (state && state_is_wrapped(state)) {
        state->allocate = allocator_unwrapped(allocate);
        allocate = state->entry;
    }
    lua.lua_setallocf(coroutine, allocate, data);
}

/* A request for a collection may still be waiting when the program uses its collector's controls,
 * which must show and change the program's own settings. */
static struct state *before_control(lua_State *coroutine)
{
    struct state *state = state_of(coroutine);

    if (!state || !pacer_is_running(&state->pacer))
        return NULL;
    visit_poll(state);
    pacer_restore(&state->pacer);
    return state;
}

static void after_control(struct state *state)
{
    if (!state)
        return;
    if (!pacer_is_running(&state->pacer))
        visit_cancel(state);
    visit_poll(state);
    pacer_override(&state->pacer);
}

static void note_memory_is_measured(void)
{
    uncounted_begin();
    test_add_trait(JOURNAL_MEASURES_MEMORY);
    uncounted_end();
}

/* From 5.4 on lua_gc is variadic, with up to three integers. */
static int hooked_gc(lua_State *coroutine, int what, size_t first, size_t second, size_t third)
{
    struct state *state = before_control(coroutine);
    int result = lua.lua_gc(coroutine, what, first, second, third);

    after_control(state);
    if (what == LUA_GCCOUNT || what == LUA_GCCOUNTB)
        note_memory_is_measured();
    return result;
}

static int hooked_collect_garbage(lua_State *coroutine)
{
    if (lua.lua_type(coroutine, 1) == LUA_TSTRING &&
        strcmp(lua.lua_tolstring(coroutine, 1, NULL), "count") == 0)
        note_memory_is_measured();

    struct state *state = before_control(coroutine);
    int results = atomic_load_explicit(&collect_garbage, memory_order_relaxed)(coroutine);

    after_control(state);
    return results;
}

/* The base library calls lua_gc directly, where no hook reaches. */
static void replace_collect_garbage(lua_State *coroutine)
{
    static const char name[] = "collectgarbage";

    if (lua_is_like_5_1())
        lua.lua_getfield(coroutine, V51_GLOBALS, name);
    else
        lua.lua_getglobal(coroutine, name);

    lua_c_fn *original = lua.lua_tocfunction(coroutine, -1);

    lua.lua_settop(coroutine, -2);
    /* A host may have put a function of its own there, which need not be the same in each state. */
    if (!module_holds(&lua.library, (void *)original))
        return;
    atomic_store_explicit(&collect_garbage, original, memory_order_relaxed);
    lua.lua_pushcclosure(coroutine, hooked_collect_garbage, 0);
    if (lua_is_like_5_1())
        lua.lua_setfield(coroutine, V51_GLOBALS, name);
    else
        lua.lua_setglobal(coroutine, name);
}

static int hooked_open_package(lua_State *coroutine)
{
    int results = open_package(discover(coroutine));

    replace_collect_garbage(coroutine);
    return results;
}

static struct hook hooks[HOOKS] = {
    {.name = "lua_newstate", .replacement = (any_fn *)hooked_newstate},
    {.name = "luaL_newstate", .replacement = (any_fn *)hooked_default_newstate},
    {.name = "lua_getallocf", .replacement = (any_fn *)hooked_getallocf},
    {.name = "lua_setallocf", .replacement = (any_fn *)hooked_setallocf},
    {.name = "lua_gc", .replacement = (any_fn *)hooked_gc},
};

/* A row of the table is a name and the function that opens that library. This is the second row,
 * since compilers fold the first into the code. */
static void replace_open_package(const ElfW(Phdr) *segment)
{
    uintptr_t start = lua.library.bias + segment->p_vaddr;
    uintptr_t *word = (uintptr_t *)(start & -sizeof *word);
    uintptr_t *end = (uintptr_t *)((start + segment->p_filesz) & -sizeof *word);

    for (; word + 1 < end; word++)
        if (word[1] == (uintptr_t)open_package && module_holds(&lua.library, (void *)word[0]) &&
            strcmp((char *)word[0], "package") == 0)
            module_patch(&lua.library, &word[1], (uintptr_t)hooked_open_package);
}

void discovery_attach(void)
{
    size_t count;
    const ElfW(Phdr) *segments = module_segments(&lua.library, &count);

    /* Constant pointers are relocated and then protected, unless the address is fixed. */
    open_package = (lua_c_fn *)module_symbol(&lua.library, "luaopen_package");
    for (const ElfW(Phdr) *segment = segments; open_package && segment < segments + count;
         segment++)
        if (segment->p_type == PT_LOAD && ((segment->p_flags & PF_W) || lua.library.bias == 0))
            replace_open_package(segment);

    hooks_resolve(hooks, HOOKS, &lua.library);
    hooks_publish(hooks, HOOKS, &lua.library);
}

void discovery_adopt(const struct module *module)
{
    hooks_apply(hooks, HOOKS, module);
}
