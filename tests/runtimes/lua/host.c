/* A program that embeds Lua. Its argument names what it does; it prints figures or fails. */
#include "../../programs/check.h"

#include <dlfcn.h>
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#if LUA_VERSION_NUM >= 505
#define lua_newstate(allocate, data) lua_newstate(allocate, data, 0)
#endif

static const char count_cycles[] =
    "local function finalized(finalize)\n"
    "  if not newproxy then return setmetatable({}, {__gc = finalize}) end\n"
    "  getmetatable(newproxy(true)).__gc = finalize\n"
    "end\n"
    "local function watch() finalized(function() CYCLES = CYCLES + 1 watch() end) end\n"
    "CYCLES, BALLAST = 0, ('x'):rep(2 ^ 20) .. 'x'\n"
    "collectgarbage()\n"
    "watch()\n"
    "for i = 1, 200 do KEPT = {i} end\n"
    "return CYCLES";

struct arena {
    uint64_t requested;
    size_t live;
};

static void *allocate(void *data, void *block, size_t old_size, size_t size)
{
    struct arena *arena = data;

    arena->requested += size;
    arena->live += size - (block ? old_size : 0);
    if (size > 0)
        return realloc(block, size);
    free(block);
    return NULL;
}

static lua_State *opened(lua_State *state)
{
    CHECK(state);
    luaL_openlibs(state);
    return state;
}

static void print_cycles(lua_State *state)
{
    CHECK(luaL_dostring(state, count_cycles) == 0);
    printf("%d\n", (int)lua_tointeger(state, -1));
}

static void *use_states(void *unused)
{
    struct arena arena = {0};
    lua_State *plain = opened(luaL_newstate()), *own = opened(lua_newstate(allocate, &arena));
    void *data;

    print_cycles(plain);
    print_cycles(own);
    lua_getallocf(own, &data);
    CHECK(data == &arena);
    lua_close(plain);
    lua_close(own);
    CHECK(arena.live == 0);
    return unused;
}

static void threads(void)
{
    pthread_t others[3];

    for (int i = 0; i < 3; i++)
        CHECK(pthread_create(&others[i], NULL, use_states, NULL) == 0);
    for (int i = 0; i < 3; i++)
        pthread_join(others[i], NULL);
}

static void forked(void)
{
    lua_State *state = opened(luaL_newstate());
    int status;

    lua_newtable(state);
    if (fork() == 0) {
        print_cycles(state);
        exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
    print_cycles(state);
}

/* Prints what the clock saw, and what the state's allocator did. */
static void bytes(void)
{
    uint64_t (*clock)(void) = (uint64_t(*)(void))dlsym(RTLD_DEFAULT, "gcstress_bytes");
    struct arena arena = {0};
    lua_State *state = opened(lua_newstate(allocate, &arena));

    /* LuaJIT's compiler has the unwinder allocate. */
    CHECK(luaL_dostring(state, "if jit then jit.off() end") == 0);

    uint64_t before = clock();

    arena.requested = 0;
    CHECK(luaL_dostring(state, count_cycles) == 0);
    lua_pushstring(state, count_cycles);

    uint64_t counted = clock() - before;

    printf("%llu %llu\n", (unsigned long long)counted, (unsigned long long)arena.requested);
}

static lua_Alloc wrapped;

static void *wrapper(void *data, void *block, size_t old_size, size_t size)
{
    return wrapped(data, block, old_size, size);
}

static void replaced_allocator(void)
{
    struct arena arena = {0};
    lua_State *state = opened(lua_newstate(allocate, &arena));

    wrapped = lua_getallocf(state, NULL);
    CHECK(wrapped == allocate);
    lua_setallocf(state, wrapper, &arena);
    CHECK(lua_getallocf(state, NULL) == wrapper);
    print_cycles(state);
}

static long pages_mapped(void)
{
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");

    CHECK(file && fscanf(file, "%ld", &pages) == 1);
    fclose(file);
    return pages;
}

/* Prints the pages that 2,000 closed states leave behind, and the cycles of one more. */
static void many_states(void)
{
    lua_close(luaL_newstate());

    long before = pages_mapped();

    for (int i = 0; i < 2000; i++)
        lua_close(luaL_newstate());
    printf("%ld\n", pages_mapped() - before);
    print_cycles(opened(luaL_newstate()));
}

static void resumed(void)
{
    static const char script[] = "local text\n\ntext = ('x'):rep(100)";
    lua_State *coroutine = lua_newthread(opened(luaL_newstate()));

    CHECK(luaL_loadbuffer(coroutine, script, strlen(script), "@resumed.lua") == 0);
#if LUA_VERSION_NUM == 501
    CHECK(lua_resume(coroutine, 0) == 0);
#elif LUA_VERSION_NUM == 503
    CHECK(lua_resume(coroutine, NULL, 0) == 0);
#else
    CHECK(lua_resume(coroutine, NULL, 0, &(int){0}) == 0);
#endif
}

static void *keeping_allocate(void *data, void *block, size_t old_size, size_t size)
{
    return size > 0 ? allocate(data, block, old_size, size) : NULL;
}

/* Prints a byte of a dead string, once an equal one has been made under Lua's own allocator. */
static void byte_before_its_equal(void)
{
    lua_State *state = opened(luaL_newstate());
    char text[200];

    memset(text, 1, sizeof text);
    lua_gc(state, LUA_GCCOLLECT, 0);
    lua_pushlstring(state, text, sizeof text);

    const volatile unsigned char *bytes = (const unsigned char *)lua_tostring(state, -1);

    lua_pop(state, 1);
    lua_gc(state, LUA_GCCOLLECT, 0);
    lua_pushlstring(state, text, sizeof text);
    printf("%d\n", bytes[50]);
}

/* Prints a byte that was written to a dead userdata, a collection later. */
static void written_byte(void)
{
    lua_State *state = opened(luaL_newstate());
    volatile unsigned char *bytes = lua_newuserdata(state, 2000);

    lua_pop(state, 1);
    lua_newtable(state);
    bytes[50] = 1;
    lua_newtable(state);
    printf("%d\n", bytes[50]);
}

/* Prints a byte of a dead userdata, which this allocator leaves as it is. */
static void dead_byte(void)
{
    struct arena arena = {0};
    lua_State *state = opened(lua_newstate(keeping_allocate, &arena));
    volatile unsigned char *bytes = lua_newuserdata(state, 100);

    bytes[50] = 1;
    lua_pop(state, 1);
    lua_newtable(state);
    printf("%d\n", bytes[50]);
}

/* The same, where the line before has used up its collections and a cycle has marked the
 * userdata. */
static void dead_byte_late(void)
{
    struct arena arena = {0};
    lua_State *state = opened(lua_newstate(keeping_allocate, &arena));

    CHECK(luaL_dostring(state, "local t = {} for i = 1, 20000 do t[i] = {} end return t") == 0);

    volatile unsigned char *bytes = lua_newuserdata(state, 100);

    bytes[50] = 1;
    for (int i = 0; i < 100; i++) {
        for (int slice = 0; i == 90 && slice < 40; slice++)
            lua_gc(state, LUA_GCSTEP, 0);
        lua_newtable(state);
        lua_pop(state, 1);
    }
    lua_pop(state, 1);
    lua_newtable(state);
    printf("%d\n", bytes[50]);
}

/* Prints a byte of the copy of a string that nothing refers to. */
static void copied_byte(void)
{
    static const char text[200] = {[100] = 1};
    struct arena arena = {0};
    lua_State *state = opened(lua_newstate(keeping_allocate, &arena));

    lua_pushlstring(state, text, sizeof text);

    const char *dead = lua_tostring(state, -1);

    lua_pop(state, 1);
    lua_pushlstring(state, dead, sizeof text);
    printf("%d\n", (unsigned char)lua_tostring(state, -1)[100]);
}

static void states(void)
{
    use_states(NULL);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } uses[] = {
        {"states", states},
        {"threads", threads},
        {"forked", forked},
        {"bytes", bytes},
        {"many_states", many_states},
        {"replaced_allocator", replaced_allocator},
        {"resumed", resumed},
        {"byte_before_its_equal", byte_before_its_equal},
        {"written_byte", written_byte},
        {"dead_byte", dead_byte},
        {"dead_byte_late", dead_byte_late},
        {"copied_byte", copied_byte},
    };

    for (size_t i = 0; count == 2 && i < sizeof uses / sizeof *uses; i++) {
        if (strcmp(arguments[1], uses[i].name) == 0) {
            uses[i].run();
            return 0;
        }
    }
    return 2;
}
