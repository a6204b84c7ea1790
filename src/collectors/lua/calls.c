#include "collectors/lua/calls.h"

#include "collectors/lua/tracking.h"
#include "collectors/lua/visits.h"
#include "platform/elf/hook.h"

#include <stdarg.h>

enum {
#define CALL(name, coroutine) HOOK_##name,
#define RUN(name) HOOK_##name,
#include "collectors/lua/calls.def"
#undef CALL
#undef RUN
    HOOK_lua_pushfstring,
    HOOKS
};

static struct hook hooks[HOOKS];

/* Stands for each CALL: none has more arguments, or any that is not an integer or a pointer. */
typedef uintptr_t call_fn(void *first, uintptr_t b, uintptr_t c, uintptr_t d);

static void enter(lua_State *coroutine, const void *caller)
{
    struct state *state = coroutine ? state_of(coroutine) : NULL;

    lua_native_caller = caller;
    if (state)
        visit_call(state);
    else if (coroutine && coroutine_is_main(coroutine))
        track(coroutine); /* it arrived unseen */
}

#define COROUTINE_FIRST first
#define COROUTINE_NOT NULL

/* An error skips the last step, and leaves a caller that is wrong until the next call. */
#define CALL(name, coroutine)                                                                      \
    static uintptr_t hooked_##name(void *first, uintptr_t b, uintptr_t c, uintptr_t d)             \
    {                                                                                              \
        enter(COROUTINE_##coroutine, CALLER());                                                    \
        uintptr_t result = ((call_fn *)hooks[HOOK_##name].original)(first, b, c, d);               \
        lua_native_caller = NULL;                                                                  \
        return result;                                                                             \
    }
#define RUN(name)
#include "collectors/lua/calls.def"
#undef CALL
#undef RUN

static const char *hooked_lua_pushfstring(lua_State *coroutine, const char *format, ...)
{
    typedef const char *push_fn(lua_State *, const char *, va_list);
    va_list arguments;

    enter(coroutine, CALLER());
    va_start(arguments, format);

    const char *pushed =
        ((push_fn *)hooks[HOOK_lua_pushvfstring].original)(coroutine, format, arguments);

    va_end(arguments);
    lua_native_caller = NULL;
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

// clang-format off
#define CALL(function, coroutine) {.name = #function, .replacement = (any_fn *)hooked_##function},
#define RUN(function) {.name = #function, .on_entry = before_running},
static struct hook hooks[HOOKS] = {
#include "collectors/lua/calls.def"
    CALL(lua_pushfstring, FIRST)
};
// clang-format on

void calls_attach(void)
{
    hooks_resolve(hooks, HOOKS, &lua.home);
}

void calls_adopt(const struct module *module)
{
    hooks_apply(hooks, HOOKS, module);
}
