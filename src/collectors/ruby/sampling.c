#include "collectors/ruby/sampling.h"

#include "collectors/ruby/script.h"
#include "core/test.h"
#include "platform/map.h"

/* So many calls and objects cost about a twentieth of a second. Most tests end before that. */
enum { STEPS_OF_SHORT_TEST = 1 << 15 };

/* A line is busy once it has come this often beyond STRESS_PER_SITE. */
enum { BUSY_TURNS = 64 };

static struct {
    unsigned changes; /* the value of test_changes that the rest is for */
    uint64_t steps;
    bool is_at_busy_site;
    struct map calls; /* from a method and the line that calls it to a count */
} test;

static bool is_long_after_step(void)
{
    unsigned changes = atomic_load_explicit(&test_changes, memory_order_relaxed);

    if (UNLIKELY(changes != test.changes)) {
        map_clear(&test.calls);
        test = (__typeof__(test)){.changes = changes};
    }
    return options.per_site.number != 0 && ++test.steps > STEPS_OF_SHORT_TEST;
}

static bool is_busy(uint64_t turns)
{
    return turns > BUSY_TURNS && turns - BUSY_TURNS > options.per_site.number;
}

/* The Nth call is kept with a chance that falls as 1/N. A lot decides, since a fixed stride could
 * fall in step with the loop. */
bool ruby_sampling_skips_call(const struct ruby_method *method)
{
    if (!is_long_after_step())
        return false;

    uint64_t key = ruby_script_hash_line((uintptr_t)method);
    uintptr_t calls = map_get(&test.calls, key) + 1;

    map_put(&test.calls, key, calls);
    return is_busy(hash_number(0, calls) % calls + 1);
}

bool ruby_sampling_is_in_busy_loop(void)
{
    return is_long_after_step() && test.is_at_busy_site;
}

void ruby_sampling_see_visit(struct site_counters counters)
{
    test.is_at_busy_site = counters.in_test && is_busy(counters.in_test->visits);
}
