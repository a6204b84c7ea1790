#include "core/clock.h"

#include "platform/fence.h"
#include "platform/lock.h"
#include "platform/pages.h"

#include <stddef.h>

enum {
    SHARED_LEASE_LEAST = 256, /* a smaller one costs another thread more than it saves its own */
    PARKING_SPINS = 32,       /* about a third of what a fence costs */
    FENCE_PENALTY = 32,       /* the trips to the lock that cost as much as a fence */
};

/* Leaves room for all the threads that a process can have, when there is no factor. */
#define LEASE_MOST (UINT64_C(1) << 40)

struct lease empty_lease;

static struct {
    _Alignas(2 * CACHE_LINE) struct lock lock;
    uint32_t holders;    /* leases that are not empty */
    uint32_t visitors;   /* threads that have come to the lock in this period */
    uint32_t contenders; /* among whom the distance is shared: those, or the last period's */
    uint64_t settled;    /* the clock, less what has been spent of leases */
    uint64_t limit;      /* the next point, or the clock's end */
    uint64_t leased;
    uint64_t period; /* points so far */
    uint64_t factor;
    struct lease *listed; /* every lease that is not empty, and some that are */

    bool leasing;
    struct lease *free, *unused, *unused_end;
} clock;

static uint64_t left_of(const struct lease *lease)
{
    return atomic_load_explicit(&lease->left, memory_order_relaxed);
}

/* Moves what was spent onto the clock, and takes back the rest. */
static void settle(struct lease *lease)
{
    uint64_t left = left_of(lease);

    clock.settled += lease->settled - left;
    clock.leased -= lease->settled;
    clock.holders--;
    lease->settled = left;
}

static bool is_held(const struct lease *lease)
{
    return lease->settled != 0 && !atomic_load_explicit(&lease->recalled, memory_order_relaxed);
}

/* Empties the caller's own lease. True if a recall has already counted the caller's request. */
static bool give_back(struct lease *lease)
{
    bool counted = lease->in_doubt && left_of(lease) == lease->settled;

    if (is_held(lease))
        settle(lease);
    atomic_store_explicit(&lease->left, 0, memory_order_relaxed);
    atomic_store_explicit(&lease->recalled, false, memory_order_relaxed);
    lease->settled = 0;
    lease->in_doubt = false;
    return counted;
}

static bool parks_soon(const struct lease *lease, unsigned *spins)
{
    /* Pairs with the release in clock_charge. */
    while (!atomic_load_explicit(&lease->parked, memory_order_acquire)) {
        if (*spins == 0)
            return false;
        --*spins;
        spin_once();
    }
    return true;
}

/* HANDSHAKE */
static NOINLINE void recall_all(void)
{
    struct lease *held = NULL;
    unsigned spins = PARKING_SPINS;
    bool fence = false;

    for (struct lease *lease = clock.listed, *next; lease; lease = next) {
        next = lease->next_listed;
        lease->listed = false;
        if (is_held(lease)) {
            atomic_store_explicit(&lease->recalled, true, memory_order_relaxed);
            lease->next_listed = held;
            held = lease;
        }
    }
    clock.listed = NULL;
    for (struct lease *lease = held; lease; lease = lease->next_listed) {
        if (!parks_soon(lease, &spins)) {
            lease->penalty = FENCE_PENALTY;
            fence = true;
        }
    }
    if (fence && !fence_all_threads())
        clock.leasing = false;
    for (struct lease *lease = held; lease; lease = lease->next_listed)
        settle(lease);
}

static void aim(uint64_t multiples_passed)
{
    if (clock.factor == 0 || multiples_passed == UINT64_MAX ||
        __builtin_mul_overflow(multiples_passed + 1, clock.factor, &clock.limit))
        clock.limit = UINT64_MAX;
}

/* For a request that reaches the limit, with no lease out. */
static struct tick cross(uint64_t size)
{
    uint64_t before = clock.settled, room = UINT64_MAX - before;
    struct tick tick = {.counted = size < room ? size : room};

    tick.clock = clock.settled += tick.counted;
    if (clock.factor == 0)
        return tick;
    if (clock.limit != UINT64_MAX && tick.clock - clock.limit < clock.factor) {
        /* The usual case needs no division. */
        tick.crossed = 1;
        if (__builtin_add_overflow(clock.limit, clock.factor, &clock.limit))
            clock.limit = UINT64_MAX;
    } else {
        tick.crossed = tick.clock / clock.factor - before / clock.factor;
        aim(tick.clock / clock.factor);
    }
    tick.number = ++clock.period;
    clock.contenders = clock.visitors;
    clock.visitors = 0;
    return tick;
}

static struct tick advance(uint64_t size)
{
    /* ROOM */
    if (size >= clock.limit - clock.settled - clock.leased) {
        if (clock.holders != 0)
            recall_all();
        if (size >= clock.limit - clock.settled)
            return cross(size);
    }
    clock.settled += size;
    return (struct tick){.counted = size};
}

static void note_visit(struct lease *lease)
{
    if (lease->period == clock.period + 1)
        return;
    lease->period = clock.period + 1;
    if (++clock.visitors > clock.contenders)
        clock.contenders = clock.visitors;
}

static void renew(struct lease *lease)
{
    uint64_t room = clock.limit - clock.settled - clock.leased;

    if (lease->penalty > 0) {
        lease->penalty--;
        return;
    }
    if (room < 2 || !clock.leasing)
        return;

    /* ROOM */
    uint64_t share = room - 1;
    if (clock.contenders > clock.holders + 1)
        share /= clock.contenders - clock.holders;
    if (clock.contenders > 1 && share < SHARED_LEASE_LEAST)
        return;
    lease->settled = share < LEASE_MOST ? share : LEASE_MOST;
    atomic_store_explicit(&lease->left, lease->settled, memory_order_relaxed);
    clock.leased += lease->settled;
    clock.holders++;
    if (!lease->listed) {
        lease->listed = true;
        lease->next_listed = clock.listed;
        clock.listed = lease;
    }
}

struct tick clock_charge(struct lease *lease, uint64_t size)
{
    struct tick tick = {.counted = size};

    if (!lease) {
        lock_take(&clock.lock);
        tick = advance(size);
        lock_release(&clock.lock);
        return tick;
    }
    /* HANDSHAKE: pairs with the acquire in parks_soon. */
    atomic_store_explicit(&lease->parked, true, memory_order_release);
    lock_take(&clock.lock);
    atomic_store_explicit(&lease->parked, false, memory_order_relaxed);
    note_visit(lease);
    if (!give_back(lease))
        tick = advance(size);
    note_visit(lease);
    renew(lease);
    lock_release(&clock.lock);
    return tick;
}

uint64_t clock_read(void)
{
    lock_take(&clock.lock);

    /* No recall: a request whose store is not yet visible has not happened before this call. */
    uint64_t bytes = clock.settled;
    for (const struct lease *lease = clock.listed; lease; lease = lease->next_listed)
        if (is_held(lease))
            bytes += lease->settled - left_of(lease);
    lock_release(&clock.lock);
    return bytes;
}

void clock_set_factor(uint64_t factor)
{
    lock_take(&clock.lock);
    recall_all();
    clock.factor = factor;
    aim(factor == 0 ? 0 : clock.settled / factor);
    lock_release(&clock.lock);
}

static struct lease *take_unused(void)
{
    if (clock.unused == clock.unused_end) {
        struct lease *page = pages_map_unforked(PAGE_BYTES);

        if (!page)
            return NULL;
        clock.unused = page;
        clock.unused_end = page + PAGE_BYTES / sizeof *page;
    }
    return clock.unused++;
}

_Atomic unsigned *clock_restart(void)
{
    clock = (__typeof__(clock)){.factor = clock.factor, .leasing = fence_prepare()};
    aim(0);
    return (_Atomic unsigned *)take_unused();
}

struct lease *lease_new(void)
{
    lock_take(&clock.lock);

    struct lease *lease = clock.free;
    if (lease)
        clock.free = lease->next_free;
    else
        lease = take_unused();
    lock_release(&clock.lock);
    return lease;
}

void lease_free(struct lease *lease)
{
    lock_take(&clock.lock);
    give_back(lease);
    lease->penalty = 0;
    lease->next_free = clock.free;
    clock.free = lease;
    lock_release(&clock.lock);
}
