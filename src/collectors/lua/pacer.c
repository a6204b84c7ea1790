#include "collectors/lua/pacer.h"

#include "collectors/lua/frames.h"

/* Offsets in lua_State and global_State on 64-bit CPUs, for 5.1.3 to 5.1.5, LuaJIT 2.1 with 64-bit
 * references, 5.3.0 to 5.3.6, 5.4.0 to 5.4.8 and 5.5.0. pacer_init tries them on each state. */
static const struct layout {
    size_t global;    /* in lua_State; the rest are in global_State */
    size_t allocator; /* the function, and then its data */
    size_t total;     /* from 5.3 on, less the debt */
    size_t trigger;   /* the threshold, or from 5.3 on the debt */
    size_t phase;
    unsigned char pause; /* the phase between cycles */
} layouts[] = {
    [LUA_5_1] = {32, 16, 120, 112, 33, 0}, [LUA_JIT] = {16, 0, 16, 24, 33, 0},
    [LUA_5_3] = {24, 0, 16, 24, 85, 7},    [LUA_5_4] = {24, 0, 16, 24, 101, 8},
    [LUA_5_5] = {24, 0, 16, 24, 107, 8},
};

/* global_State and the main coroutine share a block, and start at most this far apart. The
 * coroutine comes first, except in 5.5. */
enum { MAIN_DISTANCE = 512, V55_MAIN_DISTANCE = 1536 };

enum { V51_MAIN = 176, V51_FINALIZING = 4, V51_STEP_BYTES = 1024 };

enum { JIT_WHITE = 32, JIT_ACTIVITY = 184, JIT_MAIN = 192 };
enum { JIT_WHITE_CLOSING = 0x40, JIT_ATOMIC = 2 };
/* The last stands while the interpreter runs what is being recorded, and lingers if that fails. */
enum { JIT_IN_INTERPRETER = ~0, JIT_IN_C = ~1, JIT_RECORDING = ~4 };

enum { V53_REGISTRY_TAG = 72, V53_TABLE_TAG = 0x45 }; /* also 5.4 and 5.5 */

enum { V54_LAST_ATOMIC = 40, V54_MODE = 102, V54_GENERATIONAL = 1 };
enum { V54_IS_BUSY = 103 }; /* gcstopem, from 5.4.3 on */
/* 5.4's usual slice holds the whole cycle of a small heap. The first is near those of the others,
 * and the second is one step. */
enum { V54_SLICE_LOG2 = 4, V54_STEP_LOG2 = 1 };

enum { V55_PARAMETERS = 100, V55_MODE = 108, V55_GENERATIONAL = 1, V55_IS_BUSY = 109 };
enum { V55_MULTIPLIER = 4, V55_STEP_BYTES = 5 }; /* indices of parameters */
/* A slice does `multiplier` percent of a unit of work for each word of the step's bytes. */
enum { V55_SLICE_MULTIPLIER = 8, V55_ONE_STEP_MULTIPLIER = 100, V55_ONE_STEP_BYTES = 12 };

enum { POSTPONED_BYTES = 1 << 20 };

/* From 5.3 on a check works off the debt, or stops at the end of the cycle. */
#define DEBT_OF_A_CYCLE ((ptrdiff_t)1 << 40)

/* Once a cycle has left out this much, slices grow as usual, or garbage could pile up for ever. */
enum { MOST_EXCLUDED_BYTES = 16 << 20 };

#define GLOBAL(type, pacer, field) LUA_FIELD(type, (pacer)->global, layouts[lua.version].field)

void *global_of(lua_State *coroutine)
{
    return LUA_FIELD(void *, coroutine, layouts[lua.version].global);
}

bool coroutine_is_main(lua_State *coroutine)
{
    uintptr_t global = (uintptr_t)global_of(coroutine);

    if (lua.version == LUA_5_5)
        return (uintptr_t)coroutine - global <= V55_MAIN_DISTANCE;
    return global - (uintptr_t)coroutine <= MAIN_DISTANCE;
}

/* 5.5 counts its debt down, where 5.3 and 5.4 count it up. */
static ptrdiff_t debt_sign(void)
{
    return lua.version == LUA_5_5 ? -1 : 1;
}

size_t pacer_bytes_in_use(const struct pacer *pacer)
{
    ptrdiff_t debt = lua_is_like_5_1() ? 0 : debt_sign() * GLOBAL(ptrdiff_t, pacer, trigger);

    return GLOBAL(size_t, pacer, total) + (size_t)debt;
}

bool pacer_init(struct pacer *pacer, lua_State *main)
{
    *pacer = (struct pacer){.main = main, .global = global_of(main)};
    if (!coroutine_is_main(main))
        return false;

    lua_allocate_fn *allocate = lua.lua_getallocf(main, NULL);
    int kibibytes = lua.lua_gc(main, LUA_GCCOUNT, 0); /* inside a finalizer 5.4 gives -1 */

    if (GLOBAL(lua_allocate_fn *, pacer, allocator) != allocate ||
        (kibibytes >= 0 && pacer_bytes_in_use(pacer) / 1024 != (size_t)kibibytes))
        return false;
    if (!lua_is_like_5_1())
        return LUA_FIELD(unsigned char, pacer->global, V53_REGISTRY_TAG) == V53_TABLE_TAG;
    return LUA_FIELD(void *, pacer->global, lua.version == LUA_JIT ? JIT_MAIN : V51_MAIN) == main;
}

/* 5.1 cannot be asked. Stopping it sets a threshold out of reach. A finalizer runs with hooks
 * off, and with a threshold further off than it ever is between slices. */
static bool is_5_1_running(const struct pacer *pacer)
{
    size_t threshold = GLOBAL(size_t, pacer, trigger);

    if (threshold > SIZE_MAX / 2 || !coroutine_allows_hooks(pacer->main))
        return false;
    return GLOBAL(unsigned char, pacer, phase) != V51_FINALIZING ||
           threshold <= pacer_bytes_in_use(pacer) + V51_STEP_BYTES;
}

bool pacer_is_running(const struct pacer *pacer)
{
    if (lua.version == LUA_5_1)
        return is_5_1_running(pacer);
    return lua.lua_gc(pacer->main, lua.version == LUA_5_5 ? V55_GCISRUNNING : V53_GCISRUNNING, 0) ==
           1;
}

bool pacer_is_busy(const struct pacer *pacer)
{
    /* 5.3 only shrinks blocks while it collects. */
    return lua_is_like_5_4() && LUA_FIELD(unsigned char, pacer->global,
                                          lua.version == LUA_5_4 ? V54_IS_BUSY : V55_IS_BUSY);
}

static bool is_generational(const struct pacer *pacer)
{
    if (lua.version == LUA_5_5)
        return LUA_FIELD(unsigned char, pacer->global, V55_MODE) == V55_GENERATIONAL;
    return lua.version == LUA_5_4 &&
           (LUA_FIELD(unsigned char, pacer->global, V54_MODE) == V54_GENERATIONAL ||
            LUA_FIELD(size_t, pacer->global, V54_LAST_ATOMIC) != 0);
}

bool pacer_checks_are_minor(const struct pacer *pacer)
{
    return lua.version == LUA_5_5 && is_generational(pacer);
}

bool pacer_is_mid_cycle(const struct pacer *pacer)
{
    return GLOBAL(unsigned char, pacer, phase) != layouts[lua.version].pause &&
           !is_generational(pacer);
}

/* The stock interpreter starts generational, which has no slices. A program that goes back to that
 * mode keeps it. */
static void prepare_slice(struct pacer *pacer)
{
    bool generational = is_generational(pacer);

    if (generational && pacer->made_incremental)
        return;
    pacer->made_incremental |= generational;
    if (lua.version == LUA_5_4)
        lua.lua_gc(pacer->main, V54_GCINC, 0, 0, V54_SLICE_LOG2);
    else if (generational)
        lua.lua_gc(pacer->main, V55_GCINC);
}

/* 5.4 takes this to mean that its last major collection freed little, and runs another. */
static void prepare_major_5_4(struct pacer *pacer)
{
    if (is_generational(pacer) && LUA_FIELD(size_t, pacer->global, V54_LAST_ATOMIC) == 0)
        LUA_FIELD(size_t, pacer->global, V54_LAST_ATOMIC) = 1;
}

static void set_debt(struct pacer *pacer, ptrdiff_t debt)
{
    GLOBAL(size_t, pacer, total) = pacer_bytes_in_use(pacer) - (size_t)debt;
    GLOBAL(ptrdiff_t, pacer, trigger) = debt_sign() * debt;
}

void pacer_request(struct pacer *pacer, bool is_full_cycle)
{
    pacer->is_requested = true;
    pacer->is_full_cycle = is_full_cycle;
    if (lua_is_like_5_1()) {
        pacer->request_value = GLOBAL(size_t, pacer, trigger) = pacer_bytes_in_use(pacer);
    } else {
        if (!is_full_cycle)
            prepare_slice(pacer);
        else if (lua.version == LUA_5_4)
            prepare_major_5_4(pacer);
        set_debt(pacer, is_full_cycle && lua.version != LUA_5_5 ? DEBT_OF_A_CYCLE : 1);
        pacer->request_value = GLOBAL(size_t, pacer, total);
    }
    pacer_override(pacer);
    pacer->phase = GLOBAL(unsigned char, pacer, phase);
}

static bool is_waiting(const struct pacer *pacer)
{
    /* Allocation moves only the debt, and the end of a check moves the total with it. */
    if (!lua_is_like_5_1())
        return GLOBAL(size_t, pacer, total) == pacer->request_value;
    /* A trace leaves the atomic phase to the interpreter, which goes on at once. */
    if (lua.version == LUA_JIT && pacer->is_full_cycle &&
        GLOBAL(unsigned char, pacer, phase) == JIT_ATOMIC)
        return true;
    return GLOBAL(size_t, pacer, trigger) == pacer->request_value;
}

bool pacer_poll(struct pacer *pacer)
{
    if (pacer->held)
        return false;
    if (is_waiting(pacer))
        return GLOBAL(unsigned char, pacer, phase) != pacer->phase;
    pacer_restore(pacer);
    pacer->is_requested = false;
    return true;
}

void pacer_exclude(struct pacer *pacer, size_t size)
{
    if (!pacer->is_requested || pacer->is_full_cycle || pacer->held)
        return;
    if (!pacer_is_mid_cycle(pacer))
        pacer->excluded = 0;
    if (size > MOST_EXCLUDED_BYTES - pacer->excluded) {
        /* A slice of 5.5 does not grow by itself, so it gets the program's own size. */
        pacer_restore(pacer);
        return;
    }
    pacer->excluded += size;
    if (lua_is_like_5_1()) {
        pacer->request_value = GLOBAL(size_t, pacer, trigger) = pacer_bytes_in_use(pacer) + size;
    } else {
        set_debt(pacer, 1 - (ptrdiff_t)size);
        pacer->request_value = GLOBAL(size_t, pacer, total);
    }
}

void pacer_hold(struct pacer *pacer)
{
    if (!lua_is_like_5_4())
        return;
    pacer->held = true;
    pacer->held_total = GLOBAL(size_t, pacer, total);
    lua.lua_gc(pacer->main, LUA_GCSTOP);
    set_debt(pacer, 1);
}

void pacer_release(struct pacer *pacer)
{
    if (!pacer->held)
        return;
    pacer->held = false;
    lua.lua_gc(pacer->main, LUA_GCRESTART);
    set_debt(pacer, (ptrdiff_t)(pacer_bytes_in_use(pacer) - pacer->held_total));
}

/* 5.5 rounds a parameter as it sets it, so the program's are saved and restored as they lie. */
static unsigned char *parameter_5_5(const struct pacer *pacer, size_t index)
{
    return &LUA_FIELD(unsigned char, pacer->global, V55_PARAMETERS + index);
}

/* With a multiplier of 0, a slice has no limit. */
void pacer_override(struct pacer *pacer)
{
    if (!pacer->is_requested)
        return;
    if (lua.version == LUA_5_5) {
        pacer_restore(pacer);
        pacer->multiplier = *parameter_5_5(pacer, V55_MULTIPLIER);
        if (pacer->multiplier)
            lua.lua_gc(pacer->main, V55_GCPARAM, V55_MULTIPLIER,
                       pacer->is_full_cycle ? 0 : V55_SLICE_MULTIPLIER);
    } else if (pacer->is_full_cycle && lua_is_like_5_1() && !pacer->multiplier) {
        pacer->multiplier = lua.lua_gc(pacer->main, V51_GCSETSTEPMUL, 0);
    }
}

void pacer_restore(struct pacer *pacer)
{
    if (!pacer->multiplier)
        return;
    if (lua.version == LUA_5_5) {
        *parameter_5_5(pacer, V55_MULTIPLIER) = (unsigned char)pacer->multiplier;
    } else {
        int newer = lua.lua_gc(pacer->main, V51_GCSETSTEPMUL, pacer->multiplier);

        if (newer != 0)
            lua.lua_gc(pacer->main, V51_GCSETSTEPMUL, newer);
    }
    pacer->multiplier = 0;
}

int pacer_phase(const struct pacer *pacer)
{
    return GLOBAL(unsigned char, pacer, phase);
}

bool pacer_step(struct pacer *pacer, lua_State *coroutine)
{
    if (is_generational(pacer) || !pacer_is_running(pacer))
        return false;
    if (lua.version == LUA_5_3) {
        lua.lua_gc(coroutine, LUA_GCSTEP, 0);
    } else if (lua.version == LUA_5_4) {
        lua.lua_gc(coroutine, V54_GCINC, 0, 0, V54_STEP_LOG2);
        lua.lua_gc(coroutine, LUA_GCSTEP, 0);
        lua.lua_gc(coroutine, V54_GCINC, 0, 0, V54_SLICE_LOG2);
    } else {
        unsigned char multiplier = *parameter_5_5(pacer, V55_MULTIPLIER);
        unsigned char bytes = *parameter_5_5(pacer, V55_STEP_BYTES);

        lua.lua_gc(coroutine, V55_GCPARAM, V55_MULTIPLIER, V55_ONE_STEP_MULTIPLIER);
        lua.lua_gc(coroutine, V55_GCPARAM, V55_STEP_BYTES, V55_ONE_STEP_BYTES);
        lua.lua_gc(coroutine, LUA_GCSTEP, (size_t)0);
        *parameter_5_5(pacer, V55_MULTIPLIER) = multiplier;
        *parameter_5_5(pacer, V55_STEP_BYTES) = bytes;
    }
    return true;
}

void pacer_postpone(struct pacer *pacer)
{
    set_debt(pacer, -POSTPONED_BYTES);
}

enum activity pacer_activity(const struct pacer *pacer)
{
    if (lua.version != LUA_JIT)
        return ACTIVITY_PROGRAM;

    int32_t activity = LUA_FIELD(int32_t, pacer->global, JIT_ACTIVITY);

    if (activity >= 0)
        return ACTIVITY_TRACE;
    if (activity == JIT_IN_INTERPRETER || activity == JIT_IN_C || activity == JIT_RECORDING)
        return ACTIVITY_PROGRAM;
    return ACTIVITY_INTERNAL;
}

bool pacer_is_closing(const struct pacer *pacer)
{
    return lua.version == LUA_JIT &&
           (LUA_FIELD(unsigned char, pacer->global, JIT_WHITE) & JIT_WHITE_CLOSING);
}
