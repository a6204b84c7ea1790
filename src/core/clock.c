#include "core/clock.h"

#include "platform/lock.h"
#include "platform/pages.h"
#include "platform/process.h"
#include "platform/threads.h"

#include <stddef.h>

enum {
    /* A smaller lease costs other threads more to recall than it saves its own. */
    MIN_SHARED_LEASE = 256,
    /* With more room than this, a part is kept unleased, since to renew a lease from it is cheaper
     * than to recall the others. */
    MIN_ROOM_TO_RESERVE = 8192,
    /* How long a recaller waits for threads to park: about a third of what a fence costs. */
    PARKING_SPINS = 32,
    /* A thread that made a recaller pay for a fence gets no lease for this many requests. Taking
     * the lock that often costs about as much as one fence. */
    FENCE_PENALTY = 32,
};

/* See back_off. */
enum {
    MIN_BACKOFF_FACTOR = 1024,     /* below this, most requests take the lock even on one thread */
    MAX_BACKOFF_FACTOR = 32 << 10, /* above this, a period is long enough to share */
    SHARED_PERIOD_NS = 1000,       /* two threads cannot finish a period much faster than this */
    BACKOFF_NS = 50 * 1000,
    FIRST_BACKOFF_AFTER = 256,
    MIN_BACKOFF_AFTER = 2,
    MAX_BACKOFF_AFTER = 1 << 20,
};

/* The largest lease. With no factor, there is then room for one on every thread that a process can
 * have. */
#define MAX_LEASE (UINT64_C(1) << 40)

struct lease empty_lease;

static struct {
    _Alignas(2 * CACHE_LINE) struct lock lock;
    uint32_t holders;    /* leases that are not empty */
    uint32_t arrivals;   /* threads that have come to the lock in this period */
    uint32_t contenders; /* threads that share the room: `arrivals` of this period or the last */
    uint64_t tallied;    /* the clock, without what leases have paid since their last tally */
    uint64_t limit;      /* the next point, or UINT64_MAX */
    uint64_t leased;     /* the sum of all leases at their last tally */
    uint64_t period;     /* points so far */
    uint64_t factor;
    struct lease *sole_lease; /* the only lease, if its thread is the only contender */
    struct lease *listed;     /* every lease that is not empty, and some that are */

    uint64_t max_lease;
    uint32_t eager_requests;
    struct lease *free, *unused, *unused_end;
    struct journal_totals unowned; /* the totals of a free lease, which may still be listed */
} state;

/* A lease stores an offset and not a pointer. If a signal handler forks and so zeroes the lease,
 * the interrupted code then still finds valid totals. */
static struct journal_totals *totals_of(const struct lease *lease)
{
    return (struct journal_totals *)((uintptr_t)&state.unowned + lease->totals_at);
}

static void assign(struct lease *lease, struct journal_totals *totals)
{
    lease->totals_at = (uintptr_t)totals - (uintptr_t)&state.unowned;
}

static uint64_t left_of(const struct lease *lease)
{
    return atomic_load_explicit(&lease->left, memory_order_relaxed);
}

static bool is_held(const struct lease *lease)
{
    return lease->tallied_left != 0 &&
           !atomic_load_explicit(&lease->recalled, memory_order_relaxed);
}

static ALWAYS_INLINE void tally_requests(struct lease *lease)
{
    uint64_t requests = atomic_load_explicit(&lease->requests, memory_order_relaxed);

    totals_of(lease)->allocations += requests - lease->tallied_requests;
    lease->tallied_requests = requests;
}

/* Moves the bytes spent from the lease to the clock. The lease must be held or being recalled. */
static ALWAYS_INLINE void tally_bytes(struct lease *lease)
{
    uint64_t spent = lease->tallied_left - left_of(lease);

    lease->tallied_left -= spent;
    totals_of(lease)->bytes += spent;
    state.tallied += spent;
    state.leased -= spent;
}

static void tally(struct lease *lease)
{
    if (is_held(lease))
        tally_bytes(lease);
    tally_requests(lease);
}

/* Tallies the lease and returns its unspent bytes to the room. */
static ALWAYS_INLINE void revoke_lease(struct lease *lease)
{
    tally_bytes(lease);
    state.leased -= lease->tallied_left;
    state.holders--;
    state.sole_lease = NULL;
}

/* Empties the caller's own lease. True if a recall has already counted the caller's request. */
static ALWAYS_INLINE bool release_own_lease(struct lease *lease)
{
    bool counted = false;

    if (UNLIKELY(atomic_load_explicit(&lease->recalled, memory_order_relaxed))) {
        counted = lease->in_doubt && left_of(lease) == lease->tallied_left;
        lease->in_doubt = false;
        atomic_store_explicit(&lease->recalled, false, memory_order_relaxed);
    } else if (lease->tallied_left != 0) {
        revoke_lease(lease);
    }
    tally_requests(lease);
    atomic_store_explicit(&lease->left, 0, memory_order_relaxed);
    lease->tallied_left = 0;
    return counted;
}

/* Spins until the lease's thread is parked at the lock. All leases of a recall share `*spins`. */
static bool parks_soon(const struct lease *lease, unsigned *spins)
{
    /* Pairs with the release in clock_charge. */
    while (!atomic_load_explicit(&lease->parked, memory_order_acquire)) {
        if (*spins == 0)
            return false;
        --*spins;
        cpu_relax();
    }
    return true;
}

/* Takes back every lease, which makes `tallied` the true clock. See HANDSHAKE. */
static NOINLINE void recall_all(void)
{
    struct lease *held = NULL;
    unsigned spins = PARKING_SPINS;
    bool fence = false;

    for (struct lease *lease = state.listed, *next; lease; lease = next) {
        next = lease->next_listed;
        lease->listed = false;
        if (is_held(lease)) {
            atomic_store_explicit(&lease->recalled, true, memory_order_relaxed);
            lease->next_listed = held;
            held = lease;
        }
    }
    state.listed = NULL;
    for (struct lease *lease = held; lease; lease = lease->next_listed) {
        if (!parks_soon(lease, &spins)) {
            lease->requests_without_lease = FENCE_PENALTY;
            fence = true;
        }
    }
    if (fence && !fence_all_threads())
        state.max_lease = 0;
    for (struct lease *lease = held; lease; lease = lease->next_listed) {
        revoke_lease(lease);
        tally_requests(lease);
    }
}

/* Sets the next point to the following multiple of the factor, or to never if there is none. */
static void set_limit(uint64_t multiples_passed)
{
    if (state.factor == 0 || multiples_passed == UINT64_MAX ||
        __builtin_mul_overflow(multiples_passed + 1, state.factor, &state.limit))
        state.limit = UINT64_MAX;
}

/* Call when the clock has reached its limit. Moves the limit on, and returns how many multiples of
 * the factor the clock has passed since `before`. */
static ALWAYS_INLINE uint64_t pass_limit(uint64_t before)
{
    uint64_t next;

    /* The usual case needs no division. */
    if (LIKELY(!__builtin_add_overflow(state.limit, state.factor, &next) && state.tallied < next)) {
        state.limit = next;
        return 1;
    }
    if (state.factor == 0)
        return 0;
    set_limit(state.tallied / state.factor);
    return state.tallied / state.factor - before / state.factor;
}

/* Adds bytes to the clock. If they reach a point, fills in `point` and returns true. */
static ALWAYS_INLINE bool count_bytes(struct journal_totals *totals, uint64_t bytes,
                                      struct point *point)
{
    uint64_t before = state.tallied, after;

    if (UNLIKELY(__builtin_add_overflow(before, bytes, &after)))
        after = UINT64_MAX;
    totals->bytes += after - before;
    state.tallied = after;
    if (after < state.limit)
        return false;
    point->event.clock = after;
    point->event.crossed = pass_limit(before);
    point->number = ++state.period;
    return true;
}

/* Adds a request to the clock, after a recall if it may be a point. */
static ALWAYS_INLINE void advance(struct journal_totals *totals, uint64_t size, struct point *point)
{
    /* ROOM: a request that does not fit beside the leases may be a point. */
    if (UNLIKELY(state.holders != 0) && size >= state.limit - state.tallied - state.leased)
        recall_all();
    if (count_bytes(totals, size, point)) {
        state.contenders = state.arrivals;
        state.arrivals = 0;
    }
}

/* Counts the thread once in each period, to estimate how many threads share the room. */
static ALWAYS_INLINE void note_arrival(struct lease *lease)
{
    if (lease->period == state.period + 1)
        return;
    lease->period = state.period + 1;
    if (++state.arrivals > state.contenders)
        state.contenders = state.arrivals;
}

/* When points come faster than cores can pass a cache line around, threads get more done by taking
 * turns. So a thread that keeps meeting others at the lock pauses, and measures how fast they go
 * without it. If they went faster than they could have by sharing, it will soon pause again.
 * Otherwise it waits four times as long before it next tries. */
static NOINLINE void back_off(struct lease *lease)
{
    uint64_t period = state.period, from = process_time_ns(), now = from;

    state.contenders--;
    lock_release(&state.lock);
    while (now - from < BACKOFF_NS) {
        cpu_relax();
        now = process_time_ns();
    }
    lock_take(&state.lock);
    lease->contended = 0;
    if ((state.period - period) * SHARED_PERIOD_NS > now - from)
        lease->backoff_after = MIN_BACKOFF_AFTER;
    else if (lease->backoff_after < MAX_BACKOFF_AFTER)
        lease->backoff_after *= 4;
}

/* Gives the thread its share of the room that is left before the next point. */
static ALWAYS_INLINE void renew(struct lease *lease)
{
    uint64_t room = state.limit - state.tallied - state.leased;
    /* ROOM: stay one byte short of the point. */
    uint64_t share = room - (room != 0);

    if (UNLIKELY(lease->requests_without_lease > 0)) {
        lease->requests_without_lease--;
        return;
    }
    if (UNLIKELY(state.contenders > 1)) {
        if (share > MIN_ROOM_TO_RESERVE)
            share = 2 * (share / (2 * state.contenders + 1));
        else if (state.contenders > state.holders + 1)
            share /= state.contenders - state.holders;
        if (share < MIN_SHARED_LEASE)
            return;
    }
    if (share > state.max_lease)
        share = state.max_lease;
    if (share == 0)
        return;
    lease->tallied_left = share;
    atomic_store_explicit(&lease->left, share, memory_order_relaxed);
    state.leased += share;
    state.holders++;
    if (UNLIKELY(!lease->listed)) {
        lease->listed = true;
        lease->next_listed = state.listed;
        state.listed = lease;
    }
}

/* The general slow path: gives up the lease, counts the request, and takes a new lease. */
static NOINLINE void charge_among_others_and_unlock(struct lease *lease, uint64_t size,
                                                    struct point *point)
{
    bool counted = release_own_lease(lease);

    if (UNLIKELY(state.contenders > 1) && state.factor >= MIN_BACKOFF_FACTOR &&
        state.factor <= MAX_BACKOFF_FACTOR && ++lease->contended >= lease->backoff_after)
        back_off(lease);
    note_arrival(lease);
    totals_of(lease)->allocations++;
    if (!counted)
        advance(totals_of(lease), size, point);
    note_arrival(lease);
    renew(lease);

    bool is_alone = state.contenders == 1 && state.arrivals == 1 && state.holders == 1;
    state.sole_lease = is_alone && is_held(lease) ? lease : NULL;
    lock_release(&state.lock);
}

/* The same steps for a thread that has nothing to recall and nobody to share with. */
static ALWAYS_INLINE void charge_alone(struct lease *lease, uint64_t size, struct point *point)
{
    struct journal_totals *totals = totals_of(lease);

    tally_requests(lease);
    totals->allocations++;
    count_bytes(totals, lease->tallied_left - left_of(lease) + size, point);
    lease->period = state.period + 1;

    /* ROOM: stay one byte short of the point. */
    uint64_t room = state.limit - state.tallied, share = room - (room != 0);
    if (share > state.max_lease)
        share = state.max_lease;
    state.leased = lease->tallied_left = share;
    atomic_store_explicit(&lease->left, share, memory_order_relaxed);
    if (UNLIKELY(share == 0))
        revoke_lease(lease);
}

static ALWAYS_INLINE void charge_and_unlock(struct lease *lease, uint64_t size, struct point *point)
{
    atomic_store_explicit(&lease->parked, false, memory_order_relaxed);
    if (UNLIKELY(state.sole_lease != lease)) {
        charge_among_others_and_unlock(lease, size, point);
        return;
    }
    charge_alone(lease, size, point);
    lock_release(&state.lock);
}

static NOINLINE void wait_and_charge(struct lease *lease, uint64_t size, struct point *point)
{
    lock_wait(&state.lock);
    charge_and_unlock(lease, size, point);
}

/* Every call from here is a tail call, so the usual case needs no stack frame. */
void clock_charge(struct lease *lease, uint64_t size, struct point *point)
{
    /* HANDSHAKE: pairs with the acquire in parks_soon. */
    atomic_store_explicit(&lease->parked, true, memory_order_release);
    if (LIKELY(lock_try(&state.lock)))
        charge_and_unlock(lease, size, point);
    else
        wait_and_charge(lease, size, point);
}

void clock_charge_to(struct journal_totals *totals, uint64_t size, struct point *point)
{
    lock_take(&state.lock);
    totals->allocations++;
    advance(totals, size, point);
    lock_release(&state.lock);
}

/* This needs no recall: a request whose store is not yet visible did not happen before this call.
 */
static uint64_t tally_all_and_unlock(void)
{
    for (struct lease *lease = state.listed; lease; lease = lease->next_listed)
        tally(lease);

    uint64_t bytes = state.tallied;
    lock_release(&state.lock);
    return bytes;
}

uint64_t clock_read(void)
{
    lock_take(&state.lock);
    return tally_all_and_unlock();
}

bool clock_try_tally(void)
{
    if (!lock_try_for_a_second(&state.lock))
        return false;
    tally_all_and_unlock();
    return true;
}

void clock_set_factor(uint64_t factor)
{
    lock_take(&state.lock);
    recall_all();
    state.factor = factor;
    set_limit(factor == 0 ? 0 : state.tallied / factor);
    lock_release(&state.lock);
}

void clock_tally_often(void)
{
    state.eager_requests = EAGER_REQUESTS;
    if (state.max_lease > TALLY_BYTES)
        state.max_lease = TALLY_BYTES;
}

/* Leases lie in pages that a fork zeroes, so that a child cannot spend its parent's. */
static struct lease *allocate_lease(void)
{
    if (state.unused == state.unused_end) {
        struct lease *page = pages_map_wipe_on_fork(page_size());

        if (!page)
            return NULL;
        state.unused = page;
        state.unused_end = page + page_size() / sizeof *page;
    }
    return state.unused++;
}

_Atomic unsigned *clock_restart(void)
{
    state = (__typeof__(state)){.factor = state.factor};
    state.max_lease = fence_prepare() ? MAX_LEASE : 0;
    set_limit(0);
    return (_Atomic unsigned *)allocate_lease();
}

struct lease *lease_new(struct journal_totals *totals)
{
    lock_take(&state.lock);

    struct lease *lease = state.free ? state.free : allocate_lease();
    if (lease) {
        state.free = lease->next_free;
        assign(lease, totals);
        lease->requests_without_lease = state.eager_requests;
        lease->backoff_after = FIRST_BACKOFF_AFTER;
    }
    lock_release(&state.lock);
    return lease;
}

void lease_assign(struct lease *lease, struct journal_totals *totals)
{
    lock_take(&state.lock);
    tally(lease);
    assign(lease, totals);
    lock_release(&state.lock);
}

void lease_free(struct lease *lease)
{
    lock_take(&state.lock);
    release_own_lease(lease);
    assign(lease, &state.unowned);
    lease->next_free = state.free;
    state.free = lease;
    lock_release(&state.lock);
}
