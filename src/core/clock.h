/* The clock: an exact count of the bytes that all threads have requested. A point is a request that
 * takes it to or past a multiple of the factor, and a period is the time from one point to the
 * next.
 *
 * One shared counter would cost several times as much as the allocator. So each thread holds a
 * lease: a budget of bytes, cut from the room that is left before the next point, which it spends
 * with plain loads and stores. Everything else happens under one lock. To tally a lease is to add
 * what has been spent of it to the clock and to its thread's totals. To recall it is to take back
 * the rest.
 *
 * The code cites two invariants, and tests/model/lease.pml checks them:
 *
 * ROOM: the tallied clock plus all leases stays below the next point. So no request that a lease
 * pays for is a point, and a request that might be one first recalls every lease.
 *
 * HANDSHAKE: a thread first spends, and then looks for a recall. A recaller first announces itself,
 * then waits until the thread is parked at the lock or forces a fence on it, and only then looks at
 * what was spent. So either the recaller sees the request, or the thread sees the recall and checks
 * under the lock whether its request was counted. */
#ifndef GCSTRESS_CORE_CLOCK_H
#define GCSTRESS_CORE_CLOCK_H

#include "gcstress.h"
#include "journal/format.h"
#include "platform/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* No allocator can supply 128 TiB, so a request of this size or more counts nothing. */
#define REQUEST_LIMIT (UINT64_C(128) << 40)

/* A fork zeroes every lease in the child, which sends its first request down the slow path. */
struct lease {
    /* Written by its thread alone. */
    _Alignas(2 * CACHE_LINE) _Atomic uint64_t left;
    _Atomic uint64_t requests;
    _Atomic bool parked; /* its thread waits for the lock, so `left` cannot change */
    bool in_doubt;       /* the last request was spent, and then found the lease recalled */

    /* Written under the lock. */
    _Atomic bool recalled;
    bool listed;
    uint32_t requests_without_lease; /* requests to make before it gets a lease again */
    uint64_t tallied_left;           /* `left` and `requests` at the last tally */
    uint64_t tallied_requests;
    uintptr_t totals_at; /* see totals_of */
    struct lease *next_listed;
    uint64_t period;        /* the period in which its thread last took the lock */
    uint32_t contended;     /* times that it shared the lock, since its last backoff */
    uint32_t backoff_after; /* it backs off once `contended` reaches this */
    struct lease *next_free;
};

/* Sends every request down the slow path. It is never written. */
extern HIDDEN struct lease empty_lease;

static ALWAYS_INLINE void lease_add_requests(struct lease *lease, int count)
{
    uint64_t requests = atomic_load_explicit(&lease->requests, memory_order_relaxed);

    atomic_store_explicit(&lease->requests, requests + (uint64_t)count, memory_order_relaxed);
}

/* malloc's fast path: pays for a request from the lease. If it returns false, clock_charge must
 * follow with the same lease and size. */
static ALWAYS_INLINE bool lease_spend(struct lease *lease, uint64_t size)
{
    uint64_t left = atomic_load_explicit(&lease->left, memory_order_relaxed);

    if (UNLIKELY(size >= left))
        return false;
    atomic_store_explicit(&lease->left, left - size, memory_order_relaxed);
    /* HANDSHAKE: the recaller's membarrier turns this compiler barrier into a full fence. */
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(atomic_load_explicit(&lease->recalled, memory_order_relaxed))) {
        lease->in_doubt = true;
        return false;
    }
    lease_add_requests(lease, 1);
    return true;
}

/* Describes a point. A request that is no point leaves it unchanged. */
struct point {
    struct gcstress_event event; /* the caller sets its size */
    uint64_t number;             /* 1 for the first point */
};

/* Counts a request below REQUEST_LIMIT, and renews the lease. */
void clock_charge(struct lease *lease, uint64_t size, struct point *point);

/* The same for a thread that has no lease. */
void clock_charge_to(struct journal_totals *totals, uint64_t size, struct point *point);

/* Returns the clock. It tallies every lease, so the totals are then exact too. */
uint64_t clock_read(void);

/* Tallies at exit. It gives up after a second, since a signal may have stopped the lock's holder.
 */
bool clock_try_tally(void);

void clock_set_factor(uint64_t factor);

/* Sets the clock to 0 with no leases, at start-up and in a forked child. The factor stays.
 * Returns a word that any later fork zeroes in the child, or NULL if there is no memory. */
_Atomic unsigned *clock_restart(void);

/* Keeps the totals nearly current, so that a journal is of use after its process is killed. From
 * now on a thread's first EAGER_REQUESTS are tallied at once, and the rest every TALLY_BYTES. */
enum { EAGER_REQUESTS = 4096, TALLY_BYTES = 64 << 10 };
void clock_tally_often(void);

/* NULL if there is no memory. */
struct lease *lease_new(struct journal_totals *totals);

/* Tallies the lease, and counts its later requests in `totals`, which may be the same ones. */
void lease_assign(struct lease *lease, struct journal_totals *totals);
void lease_free(struct lease *lease);

#endif
