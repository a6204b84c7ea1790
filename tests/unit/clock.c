/* The clock against a model, under seeded sequences of requests from several leases. */
#include "core/clock.h"
#include "platform/map.h"
#include "suites.h"

enum { LEASES = 5, STEPS = 20000, SEEDS = 20 };

static uint64_t model_clock, model_factor, model_requests;
static struct journal_totals totals;

static uint64_t model_charge(uint64_t size)
{
    uint64_t before = model_clock;

    model_clock = size > UINT64_MAX - before ? UINT64_MAX : before + size;
    return model_factor == 0 ? 0 : model_clock / model_factor - before / model_factor;
}

static uint64_t state;

static uint64_t draw(uint64_t below)
{
    return hash_number(state++, 0) % below;
}

static void request(struct lease *lease, uint64_t size, int seed)
{
    uint64_t crossed = model_charge(size);
    struct point point = {0};

    model_requests++;
    if (!lease)
        clock_charge_to(&totals, size, &point);
    else if (!lease_spend(lease, size))
        clock_charge(lease, size, &point);
    if (point.event.crossed != crossed || (crossed > 0 && point.event.clock != model_clock))
        ck_abort_msg("seed %d: %lu multiples at %lu, not %lu at %lu", seed, point.event.crossed,
                     point.event.clock, crossed, model_clock);
}

static void wander(int seed, uint64_t headroom)
{
    static const uint64_t factors[] = {0, 1, 7, 8, 24, 1000, 4096, 65536, 1 << 20, 1UL << 63};
    struct lease *leases[LEASES + 1] = {0};

    state = (uint64_t)seed << 32;
    clock_restart();
    while (UINT64_MAX - model_clock > headroom) {
        uint64_t gap = UINT64_MAX - model_clock - headroom;

        request(NULL, gap < REQUEST_LIMIT ? gap : REQUEST_LIMIT - 1, seed);
    }
    for (int i = 0; i < LEASES; i++)
        leases[i] = lease_new(&totals);
    for (uint64_t step = 0, who = 0; step < STEPS; step++) {
        uint64_t what = draw(1000);

        /* Odd seeds give each thread long turns, in which it has the clock to itself. */
        if (seed % 2 == 0 || draw(100) == 0)
            who = draw(LEASES + 1);
        if (what < 3) {
            clock_set_factor(model_factor = factors[draw(COUNT_OF(factors))]);
        } else if (what < 10 && leases[who]) {
            lease_free(leases[who]);
            leases[who] = lease_new(&totals);
        } else if (what < 30) {
            ck_assert_uint_eq(clock_read(), model_clock);
        } else if (what < 60 && model_factor != 0 && model_factor < REQUEST_LIMIT) {
            request(leases[who], model_factor - model_clock % model_factor - draw(2), seed);
        } else {
            request(leases[who], draw(1UL << draw(12)), seed);
        }
    }
    ck_assert_uint_eq(clock_read(), model_clock);
    ck_assert_uint_eq(totals.bytes, model_clock);
    ck_assert_uint_eq(totals.allocations, model_requests);
}

START_TEST(agrees_with_the_model)
{
    wander(_i, UINT64_MAX);
}
END_TEST

START_TEST(agrees_with_the_model_at_its_end)
{
    wander(_i, 1000000);
    ck_assert_uint_eq(model_clock, UINT64_MAX);
}
END_TEST

TCase *clock_tests(void)
{
    TCase *tests = tcase_create("clock");

    tcase_add_loop_test(tests, agrees_with_the_model, 0, SEEDS);
    tcase_add_loop_test(tests, agrees_with_the_model_at_its_end, 0, SEEDS / 2);
    return tests;
}
