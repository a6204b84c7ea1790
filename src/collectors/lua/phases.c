#include "collectors/lua/pacer.h"

#include "platform/map.h"

#include <string.h>

/* Lua's number for the phase that begins at each of ours, in 5.3 and in 5.4 and 5.5. */
static const int v53_numbers[PHASES] = {[PHASE_MARKED] = 1, [PHASE_CLEARED] = 2, [PHASE_SWEPT] = 6};
static const int v54_numbers[PHASES] = {[PHASE_MARKED] = 1, [PHASE_CLEARED] = 3, [PHASE_SWEPT] = 7};

/* In 5.3.0 to 5.3.6: offsets in global_State, lua_State and Proto, and the tag of a Proto. */
enum { V53_MARKING = 0, V53_GRAY_AGAIN = 120, V53_NEXT_GRAY = 72 };
enum { V53_TAG = 8, V53_CODE_LENGTH = 24, V53_PROTOTYPE_TAG = 9 };

/* 5.3 counts four bytes of work for each instruction, and its least step is 2,400 bytes. */
enum { V53_CODE_OF_A_STEP = 1000 };

enum { MAX_COOLDOWN_VISITS = 12 };

/* A stay takes the next line's collections away. So the first seeds give neighbouring lines, and a
 * line's 1st, 2nd, 4th and 8th visits, different phases. Later seeds mix them at random. */
enum phase phase_choose(struct site_counters counters)
{
    const struct journal_site *site = counters.site;
    uint64_t seed = options.seed.number - 1, visit = counters.in_test->visits;
    uint64_t offset = seed < PHASES
                          ? site->line + site->address - (uint64_t)(63 - __builtin_clzll(visit | 1))
                          : hash_number(hash_number(site->id, visit), seed / PHASES);

    return (enum phase)((seed + offset) % PHASES);
}

/* A missing barrier shows only if the next line can make a value, store it and let go of it. */
void cooldown_begin(struct cooldown *cooldown, enum phase phase)
{
    cooldown->lines = phase == PHASE_MARKED ? 2 : 1;
    cooldown->visits = MAX_COOLDOWN_VISITS;
}

bool cooldown_ends_at(struct cooldown *cooldown, int line)
{
    bool is_new_line = line != cooldown->line;

    cooldown->line = line;
    if (cooldown_is_over(cooldown))
        return false;
    cooldown->visits--;
    cooldown->lines -= is_new_line;
    return cooldown_is_over(cooldown);
}

/* The step of 5.3 that marks the last object would run on through the atomic phase. So this puts a
 * prototype, empty but said to be long, at the end of the gray list, where it uses up that step.
 * The main coroutine is last in the list until it moves to `grayagain`. */
static void pad_marking_5_3(struct pacer *pacer)
{
    void *padding = pacer->padding;

    if (pacer_phase(pacer) != V53_MARKING || LUA_FIELD(void *, pacer->global, V53_GRAY_AGAIN))
        return;
    memset(padding, 0, sizeof pacer->padding);
    LUA_FIELD(unsigned char, padding, V53_TAG) = V53_PROTOTYPE_TAG;
    LUA_FIELD(int, padding, V53_CODE_LENGTH) = V53_CODE_OF_A_STEP;
    LUA_FIELD(void *, pacer->main, V53_NEXT_GRAY) = padding;
}

bool phase_reach(struct pacer *pacer, lua_State *coroutine, enum phase phase)
{
    int target_phase = (lua.version == LUA_5_3 ? v53_numbers : v54_numbers)[phase];

    while (pacer_is_mid_cycle(pacer))
        if (!pacer_step(pacer, coroutine))
            return false;
    if (!pacer_step(pacer, coroutine))
        return false;
    if (lua.version == LUA_5_3)
        pad_marking_5_3(pacer);
    while (pacer_phase(pacer) < target_phase)
        if (!pacer_step(pacer, coroutine))
            return false;
    pacer_postpone(pacer);
    return true;
}
