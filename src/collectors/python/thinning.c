#include "collectors/python/thinning.h"

#include "collectors/extension_calls.h"
#include "collectors/python/layout.h"
#include "collectors/python/script.h"
#include "core/test.h"

enum {
    /* How many visits a site gets in full, beyond STRESS_PER_SITE. */
    DENSE_VISITS = 256,
    DENSE_LIBRARY_VISITS = 16,
    LONGEST_GAP = 1021, /* a prime, so that it does not keep missing a loop's containers */
    RECORDS = 1024,
};

static struct record {
    uint64_t mark;
    unsigned tests; /* test_changes when it was made */
    unsigned gap;   /* how many more requests are skipped */
} records[RECORDS];

/* Tells the site of the latest request from others, well enough and with no walk of either stack.
 */
static uint64_t mark;
static bool is_in_library;

static bool thins(void)
{
    return options.per_site.number && python_has_generations();
}

static void set_mark(void)
{
    static uint64_t users_instruction;
    uint64_t instruction = python_script_instruction();

    /* The site of library code is the user's line that called it. */
    is_in_library = instruction == 0;
    if (!is_in_library)
        users_instruction = instruction;
    mark = hash_number(users_instruction + is_in_library, (uintptr_t)extension_call.address << 16);
}

static unsigned tests_so_far(void)
{
    return atomic_load_explicit(&test_changes, memory_order_relaxed);
}

void python_thinning_count(const struct visit *visit)
{
    if (!thins() || !visit->counters.in_test)
        return;

    bool is_library = is_in_library && !extension_call.address;
    uint64_t dense = options.per_site.number + (is_library ? DENSE_LIBRARY_VISITS : DENSE_VISITS);
    uint64_t visits = visit->counters.in_test->visits, gap = visits > dense ? visits - dense : 0;

    if (is_library)
        gap *= gap;
    records[mark % RECORDS] =
        (struct record){mark, tests_so_far(), gap < LONGEST_GAP ? (unsigned)gap : LONGEST_GAP};
}

bool python_thinning_skips(void)
{
    if (!thins())
        return false;
    set_mark();

    struct record *record = &records[mark % RECORDS];

    if (record->gap == 0 || record->mark != mark || record->tests != tests_so_far())
        return false;
    record->gap--;
    return true;
}
