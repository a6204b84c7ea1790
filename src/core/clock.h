/* The clock, and the leases that keep threads from fighting over it.
 *
 * A lease is a part of the distance to the next point, which its thread spends with plain loads
 * and stores. Everything else happens under one lock.
 *
 * ROOM: the settled clock plus all leases stays below the next point. So no request that a lease
 * pays for is a point, and one that might be a point first recalls every lease.
 *
 * HANDSHAKE: a thread spends and then looks for a recall; a recaller announces itself, waits until
 * the thread is parked at the lock or imposes a fence, and then looks at what was spent. So either
 * the recaller sees a request, or its thread sees the recall and asks whether it was seen.
 *
 * tests/model/lease.pml is this protocol.
 *
 * Bytes and allocations reach a thread's totals only under the lock, when its lease is tallied. */
#ifndef GCSTRESS_CORE_CLOCK_H
#define GCSTRESS_CORE_CLOCK_H

#include "gcstress.h"
#include "journal/format.h"
#include "platform/arch/arch.h"
#include "platform/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* No process can map this much, so a request of this size or more counts nothing. */
#define REQUEST_LIMIT (UINT64_C(1) << ADDRESS_BITS)

/* Zero in a forked child, which sends its first request down the slow path. */
struct lease {
    /* Written by its thread alone. */
    _Alignas(2 * CACHE_LINE) _Atomic uint64_t left;
    _Atomic uint64_t requests;
    _Atomic bool parked; /* `left` is final until the thread has the lock */
    bool in_doubt;       /* the last request was spent, and then found the lease recalled */

    /* Written under the lock. */
    _Atomic bool recalled;
    bool listed;
    uint32_t unleased;     /* requests still to be made with no lease */
    uint64_t tallied_left; /* those two, as far as the clock knows */
    uint64_t tallied_requests;
    uintptr_t totals_at;
    struct lease *next_listed;
    uint64_t period;          /* in which its thread last came to the lock */
    uint32_t patience, vexed; /* contended visits before it stands aside, and so far */
    struct lease *next_free;
};

/* Pays for nothing, and is never written. */
extern HIDDEN struct lease empty_lease;

static ALWAYS_INLINE void lease_add_requests(struct lease *lease, int count)
{
    uint64_t requests = atomic_load_explicit(&lease->requests, memory_order_relaxed);

    atomic_store_explicit(&lease->requests, requests + (uint64_t)count, memory_order_relaxed);
}

/* If this returns false, clock_charge must follow with the same lease and size. */
static ALWAYS_INLINE bool lease_spend(struct lease *lease, uint64_t size)
{
    uint64_t left = atomic_load_explicit(&lease->left, memory_order_relaxed);

    if (UNLIKELY(size >= left))
        return false;
    atomic_store_explicit(&lease->left, left - size, memory_order_relaxed);
    /* HANDSHAKE: the recaller's fence makes this one a real one. */
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(atomic_load_explicit(&lease->recalled, memory_order_relaxed))) {
        lease->in_doubt = true;
        return false;
    }
    lease_add_requests(lease, 1);
    return true;
}

/* Left as it was by a request that is no point. */
struct tick {
    struct gcstress_event event; /* the clock leaves its size alone */
    uint64_t number;             /* of the point, from 1 */
};

/* Counts a request below REQUEST_LIMIT, and renews the lease. */
void clock_charge(struct lease *lease, uint64_t size, struct tick *tick);

/* The same for a thread that has no lease. */
void clock_charge_to(struct journal_totals *totals, uint64_t size, struct tick *tick);

/* Tallies every lease, so that the totals are exact too. */
uint64_t clock_read(void);

/* The same at exit, when a signal may have stopped the lock's holder for good. */
bool clock_try_tally(void);

void clock_set_factor(uint64_t factor);

/* Sets the clock to 0 with no leases, at start-up and in a forked child. The factor stays.
 * Returns a word that any later fork zeroes in the child, or NULL if there is no memory. */
_Atomic unsigned *clock_restart(void);

/* For totals that must hold after a kill. From now on a thread's first EAGER_REQUESTS are tallied
 * at once, and the rest at least every TALLY_BYTES. */
enum { EAGER_REQUESTS = 4096, TALLY_BYTES = 64 << 10 };
void clock_tally_often(void);

/* NULL if there is no memory. */
struct lease *lease_new(struct journal_totals *totals);

/* Tallies the lease, and counts what follows in other totals, or in the same. */
void lease_assign(struct lease *lease, struct journal_totals *totals);
void lease_free(struct lease *lease);

#endif
