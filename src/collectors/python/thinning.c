#include "collectors/python/thinning.h"

#include "collectors/extension_calls.h"
#include "collectors/python/layout.h"
#include "collectors/python/script.h"
#include "core/quantity.h"
#include "core/test.h"

enum {
    /* How many visits a site gets in full, beyond STRESS_PER_SITE. */
    DENSE_VISITS = 256,
    DENSE_LIBRARY_VISITS = 16,
    LONGEST_GAP = 4093, /* a prime, so that it does not keep missing a loop's containers */
    RECORDS = 1024,
};

static struct record {
    uint64_t mark;
    unsigned tests; /* test_changes when it was made */
    unsigned gap;   /* how many more requests are skipped */
} records[RECORDS];

/* The latest request that was not skipped. */
static struct {
    uint64_t mark;
    bool is_in_library;
} latest;

static bool thins(void)
{
    return options.per_site.number && python_has_generations();
}

static unsigned tests_so_far(void)
{
    return atomic_load_explicit(&test_changes, memory_order_relaxed);
}

bool python_thinning_skips(void)
{
    static uint64_t users_instruction;

    if (!thins())
        return false;

    /* The site of library code is the user's line that called it. */
    uint64_t instruction = python_script_instruction();
    if (instruction)
        users_instruction = instruction;

    /* This tells sites apart well enough, with no walk of either stack. */
    uintptr_t native = (uintptr_t)extension_call.address;
    uint64_t mark = hash_number(users_instruction + !instruction, native << 16);
    struct record *record = &records[mark % RECORDS];

    if (record->gap != 0 && record->mark == mark && record->tests == tests_so_far()) {
        record->gap--;
        return true;
    }
    latest.mark = mark;
    latest.is_in_library = !instruction && !native;
    return false;
}

void python_thinning_count(const struct visit *visit)
{
    if (!thins() || !visit->counters.in_test)
        return;

    /* Under STRESS_CHANCE, a site counts only the visits that the chance fell on. */
    uint64_t odds = FRACTION_ONE / (options.chance.number ? options.chance.number : 1);
    uint64_t counted = visit->counters.in_test->visits, first = options.per_site.number;
    uint64_t visits = counted > first ? (counted - first) * odds : 0;
    uint64_t dense = latest.is_in_library ? DENSE_LIBRARY_VISITS : DENSE_VISITS;
    uint64_t gap = visits > dense ? visits - dense : 0;

    gap = gap * gap / (latest.is_in_library ? 1 : 8);
    records[latest.mark % RECORDS] = (struct record){
        latest.mark, tests_so_far(), gap < LONGEST_GAP ? (unsigned)gap : LONGEST_GAP};
}
