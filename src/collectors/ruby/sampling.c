#include "collectors/ruby/sampling.h"

#include "collectors/ruby/script.h"
#include "core/test.h"
#include "platform/map.h"

/* Most tests make fewer calls than this, which cost about a thirtieth of a second. */
enum { TURNS_OF_SHORT_TEST = 1 << 13 };

/* In a longer test, a line is busy once it has come this often beyond STRESS_PER_SITE. */
enum { BUSY_TURNS = 64 };

static struct test_counts {
    unsigned changes; /* the value of test_changes that the rest is for */
    uint64_t calls;
    struct map calls_by_line; /* from a method and the line that calls it to a count */
    bool is_at_busy_site;
} counts;

static struct test_counts *this_test(void)
{
    unsigned changes = atomic_load_explicit(&test_changes, memory_order_relaxed);

    if (UNLIKELY(changes != counts.changes)) {
        map_clear(&counts.calls_by_line);
        counts = (struct test_counts){.changes = changes};
    }
    return &counts;
}

static bool is_busy(const struct test_counts *test, uint64_t turns)
{
    uint64_t first = options.per_site.number;

    return first != 0 && turns > first &&
           turns - first > (test->calls > TURNS_OF_SHORT_TEST ? BUSY_TURNS : TURNS_OF_SHORT_TEST);
}

/* A line's Nth call is kept with a chance that falls as 1/N. A lot decides, since a fixed stride
 * could fall in step with the loop. */
bool ruby_sampling_skips_call(const struct ruby_method *method)
{
    struct test_counts *test = this_test();

    if (options.per_site.number == 0 || ++test->calls <= TURNS_OF_SHORT_TEST)
        return false;

    uint64_t key = ruby_script_hash_line((uintptr_t)method);
    uintptr_t calls = map_get(&test->calls_by_line, key) + 1;

    map_put(&test->calls_by_line, key, calls);
    return is_busy(test, hash_number(0, calls) % calls + 1);
}

bool ruby_sampling_is_in_busy_loop(void)
{
    return this_test()->is_at_busy_site;
}

void ruby_sampling_see_visit(struct site_counters counters)
{
    struct test_counts *test = this_test();

    test->is_at_busy_site = counters.in_test && is_busy(test, counters.in_test->visits);
}
