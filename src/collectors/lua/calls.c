#include "collectors/lua/hooks.h"
#include "evidence/verifier.h"
#include "platform/elf/hook.h"

#include <stdarg.h>

enum {
#define CALL(name, ...) HOOK_##name,
#define LEND CALL
#define GROW(name) HOOK_##name,
#define BORROW CALL
#define RUN GROW
#include "collectors/lua/calls.def"
    HOOK_lua_pushfstring,
    HOOKS
};

static struct hook hooks[HOOKS];

/* Stands for each function: none has more arguments, or any that is not an integer or a pointer. */
#define PARAMETERS void *first, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e
#define CALL_ORIGINAL(name) ((void *(*)(PARAMETERS))hooks[HOOK_##name].original)(first, b, c, d, e)

static struct state *enter(lua_State *coroutine, const void *caller)
{
    struct state *state = coroutine ? state_of(coroutine) : NULL;

    lua_native_caller = caller;
    if (state)
        visit_call(state, caller);
    else if (coroutine && coroutine_is_main(coroutine))
        allocator_wrap(coroutine); /* it was made unseen */
    return state;
}

/* An error skips this, and leaves a caller that is wrong until the next call. `type` is NULL unless
 * the result is a pointer into a value. */
static void leave(struct state *state, lua_State *coroutine, const void *result, const char *type)
{
    lua_native_caller = NULL;
    if (!state)
        return;
    if (type && verifying_fully())
        lua_verify_pointer(state, result, type);
    visit_return(state, coroutine);
}

static void note_borrowing(lua_State *coroutine, const void *caller, const void *result,
                           const char *type)
{
    struct state *state = sites_wanted() || verifying_fully() ? state_of(coroutine) : NULL;

    if (!state)
        return;
    visit_note_call(state, caller);
    if (verifying_fully())
        lua_verify_pointer(state, result, type);
}

#define COROUTINE_FIRST first
#define COROUTINE_NOT NULL

#define ALLOCATING(name, coroutine, type)                                                          \
    static void *hooked_##name(PARAMETERS)                                                         \
    {                                                                                              \
        struct state *state = enter(COROUTINE_##coroutine, CALLER());                              \
        void *result = CALL_ORIGINAL(name);                                                        \
        leave(state, first, result, type);                                                         \
        return result;                                                                             \
    }
#define CALL(name, coroutine) ALLOCATING(name, coroutine, NULL)
#define LEND(name, type) ALLOCATING(name, FIRST, type)
#define GROW(name) CALL(name, FIRST)
#define BORROW(name, type)                                                                         \
    static void *hooked_##name(PARAMETERS)                                                         \
    {                                                                                              \
        void *result = CALL_ORIGINAL(name);                                                        \
        note_borrowing(first, CALLER(), result, type);                                             \
        return result;                                                                             \
    }
#define RUN(name)
#include "collectors/lua/calls.def"

static const char *hooked_lua_pushfstring(lua_State *coroutine, const char *format, ...)
{
    typedef const char *push_fn(lua_State *, const char *, va_list);
    struct state *state = enter(coroutine, CALLER());
    va_list arguments;

    va_start(arguments, format);

    const char *pushed =
        ((push_fn *)hooks[HOOK_lua_pushvfstring].original)(coroutine, format, arguments);

    va_end(arguments);
    leave(state, coroutine, pushed, "string");
    return pushed;
}

static void before_running(struct call *call)
{
    lua_State *coroutine = (lua_State *)call->arguments[0];
    struct state *state = state_of(coroutine);

    lua_native_caller = NULL;
    if (state)
        state->entered = coroutine;
}

enum { ONLY_GROWS = 1 };

// clang-format off
#define CALL(function, ...) {.name = #function, .replacement = (any_fn *)hooked_##function},
#define GROW(function)                                                                             \
    {.name = #function, .replacement = (any_fn *)hooked_##function, .data = ONLY_GROWS},
#define LEND CALL
#define BORROW CALL
#define RUN(function) {.name = #function, .on_entry = before_running},
static struct hook hooks[HOOKS] = {
#include "collectors/lua/calls.def"
    {.name = "lua_pushfstring", .replacement = (any_fn *)hooked_lua_pushfstring},
};
// clang-format on

void calls_attach(void)
{
    for (struct hook *hook = hooks; hook < hooks + HOOKS; hook++)
        if (hook->data != ONLY_GROWS || lua.may_fail_anywhere)
            hooks_resolve(hook, 1, &lua.library);
}

void calls_adopt(const struct module *module)
{
    hooks_apply(hooks, HOOKS, module);
}
