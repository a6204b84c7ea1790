#include "collectors/lua/arrivals.h"

#include "collectors/lua/tracking.h"
#include "collectors/lua/visits.h"
#include "platform/elf/hook.h"

#include <string.h>

enum { V51_GLOBALS = -10002 }; /* also LuaJIT */

enum { HOOK_NEWSTATE, HOOK_DEFAULT_NEWSTATE, HOOK_GETALLOCF, HOOK_SETALLOCF, HOOK_GC, HOOKS };
static struct hook hooks[HOOKS];

static lua_c_fn *open_package;

/* The same in every state, so every access is relaxed. */
static lua_c_fn *_Atomic collect_garbage;

static lua_State *arrive(lua_State *main)
{
    if (main)
        track(main);
    return main;
}

static lua_State *hooked_newstate(lua_allocate_fn *allocate, void *data)
{
    typedef lua_State *newstate_fn(lua_allocate_fn *, void *);

    return arrive(
        ((newstate_fn *)hooks[HOOK_NEWSTATE].original)(untracked_allocator(allocate), data));
}

static lua_State *hooked_default_newstate(void)
{
    return arrive(((lua_State * (*)(void)) hooks[HOOK_DEFAULT_NEWSTATE].original)());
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

    if (state && state_is_tracked(state)) {
        state->allocate = untracked_allocator(allocate);
        allocate = state->entry;
    }
    lua.lua_setallocf(coroutine, allocate, data);
}

/* In 5.1 and LuaJIT a request waits for the next object, and the program may use its collector's
 * controls in between. */
static struct state *before_control(lua_State *coroutine)
{
    struct state *state = state_of(coroutine);

    if (!state || !pacer_is_running(&state->pacer))
        return NULL;
    visit_poll(state);
    pacer_reveal(&state->pacer);
    return state;
}

static void after_control(struct state *state)
{
    if (!state)
        return;
    if (!pacer_is_running(&state->pacer))
        visit_abandon(state);
    visit_poll(state);
    pacer_conceal(&state->pacer);
}

static int hooked_gc(lua_State *coroutine, int what, int data)
{
    struct state *state = before_control(coroutine);
    int result = lua.lua_gc(coroutine, what, data);

    after_control(state);
    return result;
}

static int hooked_collect_garbage(lua_State *coroutine)
{
    struct state *state = before_control(coroutine);
    int results = atomic_load_explicit(&collect_garbage, memory_order_relaxed)(coroutine);

    after_control(state);
    return results;
}

static void replace_collect_garbage(lua_State *coroutine)
{
    lua.lua_getfield(coroutine, V51_GLOBALS, "collectgarbage");

    lua_c_fn *original = lua.lua_tocfunction(coroutine, -1);

    lua.lua_settop(coroutine, -2);
    if (!original || original == hooked_collect_garbage)
        return;
    atomic_store_explicit(&collect_garbage, original, memory_order_relaxed);
    lua.lua_pushcclosure(coroutine, hooked_collect_garbage, 0);
    lua.lua_setfield(coroutine, V51_GLOBALS, "collectgarbage");
}

static int hooked_open_package(lua_State *coroutine)
{
    int results = open_package(arrive(coroutine));

    if (lua_is_like_5_1())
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

/* lua_gc comes last, since only 5.1 and LuaJIT need it. */
static size_t hooks_needed(void)
{
    return lua_is_like_5_1() ? HOOKS : HOOK_GC;
}

/* A row of the table is a name and the function that opens that library. This is the second row,
 * since compilers fold the first into the code. */
static void replace_open_package(const ElfW(Phdr) *segment)
{
    uintptr_t start = lua.home.bias + segment->p_vaddr;
    uintptr_t *word = (uintptr_t *)(start & -sizeof *word);
    uintptr_t *end = (uintptr_t *)((start + segment->p_filesz) & -sizeof *word);

    for (; word + 1 < end; word++)
        if (word[1] == (uintptr_t)open_package && module_holds(&lua.home, (void *)word[0]) &&
            strcmp((char *)word[0], "package") == 0)
            module_patch(&lua.home, &word[1], (uintptr_t)hooked_open_package);
}

void arrivals_attach(void)
{
    size_t count;
    const ElfW(Phdr) *segments = module_segments(&lua.home, &count);

    /* Constant pointers are relocated and then protected, unless the address is fixed. */
    open_package = (lua_c_fn *)module_symbol(&lua.home, "luaopen_package");
    for (const ElfW(Phdr) *segment = segments; open_package && segment < segments + count;
         segment++)
        if (segment->p_type == PT_LOAD && ((segment->p_flags & PF_W) || lua.home.bias == 0))
            replace_open_package(segment);

    hooks_resolve(hooks, hooks_needed(), &lua.home);
    hooks_publish(hooks, hooks_needed(), &lua.home);
}

void arrivals_adopt(const struct module *module)
{
    hooks_apply(hooks, hooks_needed(), module);
}
