#include "collectors/lua/frames.h"

#include <string.h>

/* Offsets in lua_Debug. Those that follow `source` moved in 5.4. */
enum { RECORD_NAME = 8, RECORD_WHAT = 24, RECORD_SOURCE = 32 };
enum { RECORD_LINE = 40, RECORD_SHORT_SOURCE = 56, V54_RECORD_LINE = 48, V54_RECORD_SHORT = 68 };

enum { V51_FIRST_UPVALUE = -10003, V53_FIRST_UPVALUE = -1001001 }; /* also LuaJIT; also 5.4 */
enum { LUA_MASKCOUNT = 8, LUA_TTABLE = 5 };

/* Offsets in lua_State, and for 5.4 in its CallInfo. */
enum { V51_CALL = 40, V51_POSITION = 48, V51_HOOKS_ALLOWED = 101, V51_TABLE_BYTES = 64 };
enum { V54_HOOKS_ALLOWED = 11, V54_CALL = 32, V54_CALL_CALLER = 16, V54_CALL_POSITION = 32 };
enum { V54_CALL_STATUS = 62, V54_CALL_IN_HOOK = 1 << 3 }; /* before 5.4.2 a bit of C calls only */

/* Lua nests no more coroutines than this, LuaJIT aside. */
enum { NESTING_LIMIT = 200, LEVEL_LIMIT = 8 };

static const char *text_in_record(const lua_Debug *record, size_t offset)
{
    const char *text;

    memcpy(&text, (const char *)record + offset, sizeof text);
    return text;
}

static int line_in_record(const lua_Debug *record)
{
    int line;

    memcpy(&line, (const char *)record + (lua.version == LUA_5_4 ? V54_RECORD_LINE : RECORD_LINE),
           sizeof line);
    return line;
}

bool coroutine_is_active(lua_State *coroutine)
{
    lua_Debug record;

    return coroutine && lua.lua_status(coroutine) == 0 && lua.lua_getstack(coroutine, 0, &record);
}

bool coroutine_allows_hooks(lua_State *coroutine)
{
    return LUA_FIELD(unsigned char, coroutine,
                     lua.version == LUA_5_4 ? V54_HOOKS_ALLOWED : V51_HOOKS_ALLOWED);
}

static bool describe(struct frame *frame, int level, const char *what)
{
    return lua.lua_getstack(frame->coroutine, level, &frame->record) &&
           lua.lua_getinfo(frame->coroutine, what, &frame->record);
}

/* Lua keeps no note of which coroutine runs. But one that waits is in a C function that holds
 * the next: coroutine.resume as its first argument, one from coroutine.wrap as its upvalue. */
static lua_State *resumed_by(lua_State *outer)
{
    lua_State *inner = lua.lua_tothread(outer, 1);

    if (inner != outer && coroutine_is_active(inner))
        return inner;
    inner = lua.lua_tothread(outer, lua_is_like_5_1() ? V51_FIRST_UPVALUE : V53_FIRST_UPVALUE);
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
    size_t shortened = lua.version == LUA_5_4 ? V54_RECORD_SHORT : RECORD_SHORT_SOURCE;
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

bool frame_lags(const struct frame *frame, size_t tag, size_t size)
{
    return frame->level == 0 && ((lua.version == LUA_5_4 && tag == LUA_TTABLE) ||
                                 (lua.version == LUA_5_1 && size == V51_TABLE_BYTES));
}

void *coroutine_call(lua_State *coroutine)
{
    return LUA_FIELD(void *, coroutine, lua.version == LUA_5_4 ? V54_CALL : V51_CALL);
}

bool frame_hook_next(const struct frame *frame, lua_hook_fn *hook)
{
    lua_hook_fn *present = lua.lua_gethook(frame->coroutine);

    if ((present && present != hook) || !coroutine_allows_hooks(frame->coroutine))
        return false;
    if (lua.version != LUA_5_4) {
        lua.lua_sethook(frame->coroutine, hook, LUA_MASKCOUNT, 1);
        return true;
    }

    /* 5.4 would visit every call on the stack, which makes deep recursion quadratic. */
    void **link = &LUA_FIELD(void *, coroutine_call(frame->coroutine), V54_CALL_CALLER);
    void *caller = *link;

    *link = NULL;
    lua.lua_sethook(frame->coroutine, hook, LUA_MASKCOUNT, 1);
    *link = caller;
    return true;
}

void frame_find_previous(struct frame *frame, lua_State *coroutine)
{
    const uint32_t **position =
        lua.version == LUA_5_4
            ? &LUA_FIELD(const uint32_t *, coroutine_call(coroutine), V54_CALL_POSITION)
            : &LUA_FIELD(const uint32_t *, coroutine, V51_POSITION);

    --*position;
    frame_find(frame, coroutine);
    ++*position;
}

void coroutine_check(lua_State *coroutine, int top)
{
    /* A hook keeps every register alive, and the check only those up to the table. */
    if (top < lua.lua_gettop(coroutine))
        lua.lua_settop(coroutine, top);
    /* Else debug.getinfo would call a finalizer a hook. */
    if (lua.version == LUA_5_4)
        LUA_FIELD(uint16_t, coroutine_call(coroutine), V54_CALL_STATUS) &=
            (uint16_t)~V54_CALL_IN_HOOK;
    lua.lua_pushstring(coroutine, "__gc"); /* a string that is always there */
    lua.lua_settop(coroutine, -2);
}
