#include "collectors/lua/frames.h"

#include "collectors/collector.h"

#include <limits.h>
#include <string.h>

/* Offsets in lua_Debug that are the same in every version. */
enum { RECORD_NAME = 8, RECORD_WHAT = 24, RECORD_SOURCE = 32 };

static const struct layout {
    size_t line, short_source; /* in lua_Debug */
    size_t call;               /* the running CallInfo, in lua_State */
    size_t hooks_allowed;      /* in lua_State */
    size_t closure_function;   /* in a C closure */
    int first_upvalue;         /* its pseudo-index */
} layouts[] = {
    [LUA_5_1] = {40, 56, 40, 101, 32, -10003},
    [LUA_JIT] = {40, 56, 0, 0, 40, -10003},
    [LUA_5_3] = {40, 56, 32, 0, 24, -1001001},
    [LUA_5_4] = {48, 68, 32, 11, 24, -1001001},
    [LUA_5_5] = {48, 76, 32, 10, 24, -(INT_MAX / 2 + 1001)},
};

enum { LUA_MASKCOUNT = 8 };

/* 5.1: offsets in lua_State, CallInfo and a closure, and two sizes. */
enum { V51_POSITION = 48, V51_FIRST_CALL = 80, V51_CALL_FUNCTION = 8, V51_IS_C = 10 };
enum { V51_CALL_BYTES = 40, V51_TABLE_BYTES = 64 };

/* LuaJIT 2.1: offsets in lua_Debug, lua_State and a closure. */
enum { JIT_RECORD_FRAME = 116, JIT_STACK = 56, JIT_FUNCTION_SORT = 10, JIT_C_FUNCTION = 1 };
enum { JIT_ADDRESS_BITS = 47 };

/* From 5.3 on: offsets in CallInfo and in a value, and the tags of C functions. */
enum { V53_CALL_CALLER = 16, V53_VALUE_TAG = 8, V53_LIGHT_C_FUNCTION = 0x16, V53_C_CLOSURE = 0x66 };

/* 5.4 and 5.5: offsets in CallInfo. Before 5.4.2 the bit is one of C calls only. */
enum { V54_CALL_POSITION = 32, V54_CALL_STATUS = 62, V54_CALL_IN_HOOK = 1 << 3 };
enum { V55_CALL_STATUS = 60, V55_CALL_IN_HOOK = 1 << 20 };
enum { V55_OPCODE = 0x7f, V55_PREPARE_VARARGS = 83 };

/* Lua nests no more coroutines than this, LuaJIT aside. */
enum { NESTING_LIMIT = 200 };

/* How many calls out to look for a function in Lua, and for one of an extension. */
enum { LEVEL_LIMIT = 8, EXTENSION_LEVEL_LIMIT = 16 };

static const char *text_in_record(const lua_Debug *record, size_t offset)
{
    const char *text;

    memcpy(&text, (const char *)record + offset, sizeof text);
    return text;
}

static int line_in_record(const lua_Debug *record)
{
    int line;

    memcpy(&line, (const char *)record + layouts[lua.version].line, sizeof line);
    return line;
}

bool coroutine_is_active(lua_State *coroutine)
{
    lua_Debug record;

    return coroutine && lua.lua_status(coroutine) == 0 && lua.lua_getstack(coroutine, 0, &record);
}

bool coroutine_allows_hooks(lua_State *coroutine)
{
    size_t offset = layouts[lua.version].hooks_allowed;

    return !offset || LUA_FIELD(unsigned char, coroutine, offset);
}

static bool describe(struct frame *frame, int level, const char *what)
{
    return lua.lua_getstack(frame->coroutine, level, &frame->record) &&
           lua.lua_getinfo(frame->coroutine, what, &frame->record);
}

/* Lua does not record which coroutine is running. But a coroutine that has resumed another waits
 * in a C function that refers to it: by the first argument of coroutine.resume, or by the upvalue
 * of a function from coroutine.wrap. */
static lua_State *resumed_by(lua_State *outer)
{
    lua_State *inner = lua.lua_tothread(outer, 1);

    if (inner != outer && coroutine_is_active(inner))
        return inner;
    inner = lua.lua_tothread(outer, layouts[lua.version].first_upvalue);
    return inner != outer && coroutine_is_active(inner) ? inner : NULL;
}

void frame_find(struct frame *frame, lua_State *outer)
{
    frame->coroutine = outer;
    frame->level = -1;
    for (int nesting = 0;; nesting++) {
        if (!describe(frame, 0, "S"))
            return;
        if (text_in_record(&frame->record, RECORD_WHAT)[0] != 'C' || nesting == NESTING_LIMIT)
            break;

        lua_State *inner = resumed_by(frame->coroutine);

        if (!inner)
            break;
        frame->coroutine = inner;
    }
    for (int level = 0; level < LEVEL_LIMIT && (level == 0 || describe(frame, level, "S"));
         level++) {
        char what = text_in_record(&frame->record, RECORD_WHAT)[0];

        /* "Lua" or "main", and not "C" or "tail". */
        if (what == 'L' || what == 'm') {
            lua.lua_getinfo(frame->coroutine, "l", &frame->record);
            frame->level = level;
            return;
        }
    }
}

struct place frame_place(struct frame *frame)
{
    if (frame->level < 0)
        return (struct place){0};

    const char *source = text_in_record(&frame->record, RECORD_SOURCE);
    size_t shortened = layouts[lua.version].short_source;
    int line = line_in_record(&frame->record);
    struct place place = {
        .script = source[0] == '@' ? source + 1 : (const char *)&frame->record + shortened,
        .line = line > 0 ? line : 0,
    };

    if (text_in_record(&frame->record, RECORD_WHAT)[0] == 'm' &&
        describe(frame, frame->level + 1, "n")) {
        const char *name = text_in_record(&frame->record, RECORD_NAME);

        place.loading = name && strcmp(name, "require") == 0;
    }
    return place;
}

bool frame_line_is_stale(const struct frame *frame, size_t tag, size_t size)
{
    return frame->level == 0 && ((lua_is_like_5_4() && tag == LUA_TTABLE) ||
                                 (lua.version == LUA_5_1 && size == V51_TABLE_BYTES));
}

void *coroutine_call(lua_State *coroutine)
{
    return LUA_FIELD(void *, coroutine, layouts[lua.version].call);
}

static const void *if_in_extension(const void *function)
{
    return extension_holds(function) ? function : NULL;
}

static const void *function_of_closure(const void *closure)
{
    return if_in_extension(LUA_FIELD(void *, closure, layouts[lua.version].closure_function));
}

static const void *extension_function_5_1(lua_State *coroutine)
{
    const char *call = coroutine_call(coroutine),
               *first = LUA_FIELD(char *, coroutine, V51_FIRST_CALL);
    const void *function = NULL;

    for (int level = 0; !function && call > first && level < EXTENSION_LEVEL_LIMIT; level++) {
        const void *closure = *LUA_FIELD(void **, call, V51_CALL_FUNCTION);

        if (LUA_FIELD(unsigned char, closure, V51_IS_C))
            function = function_of_closure(closure);
        call -= V51_CALL_BYTES;
    }
    return function;
}

static const void *extension_function_jit(lua_State *coroutine)
{
    const uint64_t *stack = LUA_FIELD(uint64_t *, coroutine, JIT_STACK);
    const void *function = NULL;
    lua_Debug record;

    for (int level = 0; !function && level < EXTENSION_LEVEL_LIMIT; level++) {
        uint16_t slot = 0;

        /* The frame's place in the stack. It stays 0 in a build whose lua_Debug is longer. */
        memcpy((char *)&record + JIT_RECORD_FRAME, &slot, sizeof slot);
        if (!lua.lua_getstack(coroutine, level, &record))
            break;
        memcpy(&slot, (char *)&record + JIT_RECORD_FRAME, sizeof slot);
        if (slot == 0)
            break;

        const void *closure = (void *)(stack[slot - 1] & ((UINT64_C(1) << JIT_ADDRESS_BITS) - 1));

        if (LUA_FIELD(unsigned char, closure, JIT_FUNCTION_SORT) == JIT_C_FUNCTION)
            function = function_of_closure(closure);
    }
    return function;
}

static const void *extension_function_5_3(lua_State *coroutine)
{
    const void *call = coroutine_call(coroutine), *function = NULL;

    for (int level = 0; !function && call && level < EXTENSION_LEVEL_LIMIT; level++) {
        void *const *value = LUA_FIELD(void **, call, 0);
        unsigned char tag = LUA_FIELD(unsigned char, value, V53_VALUE_TAG);

        if (tag == V53_LIGHT_C_FUNCTION)
            function = if_in_extension(*value);
        else if (tag == V53_C_CLOSURE)
            function = function_of_closure(*value);
        call = LUA_FIELD(void *, call, V53_CALL_CALLER);
    }
    return function;
}

/* lua_getinfo could tell, but only by pushing a value. */
const void *coroutine_extension_function(lua_State *coroutine)
{
    if (lua.version == LUA_5_1)
        return extension_function_5_1(coroutine);
    return lua.version == LUA_JIT ? extension_function_jit(coroutine)
                                  : extension_function_5_3(coroutine);
}

bool frame_hook_next(const struct frame *frame, lua_hook_fn *hook)
{
    lua_hook_fn *present = lua.lua_gethook(frame->coroutine);

    if ((present && present != hook) || !coroutine_allows_hooks(frame->coroutine))
        return false;
    if (!lua_is_like_5_4()) {
        lua.lua_sethook(frame->coroutine, hook, LUA_MASKCOUNT, 1);
        return true;
    }

    /* These would flag every call on the stack, which makes deep recursion quadratic. So the list
     * of calls ends, for the moment, at the innermost function in Lua. */
    void **link = &LUA_FIELD(void *, coroutine_call(frame->coroutine), V53_CALL_CALLER);

    for (int level = 0; level < frame->level; level++)
        link = &LUA_FIELD(void *, *link, V53_CALL_CALLER);

    void *caller = *link;

    *link = NULL;
    lua.lua_sethook(frame->coroutine, hook, LUA_MASKCOUNT, 1);
    *link = caller;
    return true;
}

/* In a hook: the address after the instruction that is about to run. */
static const uint32_t **position_of(lua_State *coroutine)
{
    if (lua_is_like_5_4())
        return &LUA_FIELD(const uint32_t *, coroutine_call(coroutine), V54_CALL_POSITION);
    return &LUA_FIELD(const uint32_t *, coroutine, V51_POSITION);
}

void frame_find_previous(struct frame *frame, lua_State *coroutine)
{
    const uint32_t **position = position_of(coroutine);

    --*position;
    frame_find(frame, coroutine);
    ++*position;
}

void coroutine_leave_hook(lua_State *coroutine, int top)
{
    /* 5.5 also makes a table for a function's named varargs, before its registers are laid out. */
    bool is_constructor = lua.version != LUA_5_5 ||
                          ((*position_of(coroutine))[-2] & V55_OPCODE) != V55_PREPARE_VARARGS;

    /* A hook keeps every register alive, and the check only those up to the table. */
    if (is_constructor && top < lua.lua_gettop(coroutine))
        lua.lua_settop(coroutine, top);
    /* Otherwise debug.getinfo would say that a finalizer was called as a hook. */
    if (lua.version == LUA_5_4)
        LUA_FIELD(uint16_t, coroutine_call(coroutine), V54_CALL_STATUS) &=
            (uint16_t)~V54_CALL_IN_HOOK;
    else if (lua.version == LUA_5_5)
        LUA_FIELD(uint32_t, coroutine_call(coroutine), V55_CALL_STATUS) &=
            ~(uint32_t)V55_CALL_IN_HOOK;
}

void coroutine_check(lua_State *coroutine)
{
    lua.lua_pushstring(coroutine, "__gc"); /* a string that is always there */
    lua.lua_settop(coroutine, -2);
}
