/* A lock of one word, free when zero. It is no cancellation point and keeps errno.
 * Whoever owns a lock zeroes it in a forked child, where its holder may no longer exist. */
#ifndef GCSTRESS_PLATFORM_LOCK_H
#define GCSTRESS_PLATFORM_LOCK_H

#include "platform/arch/arch.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/single_threaded.h>

struct lock {
    _Atomic uint32_t state;
};

enum { LOCK_FREE, LOCK_HELD, LOCK_CONTENDED };

void lock_wait(struct lock *lock);

/* For a process that is exiting, in which a signal may have stopped the holder for good. */
bool lock_try_for_a_second(struct lock *lock);

/* Sleeps while the word holds `value`. It may wake early, so the caller must check again. */
void futex_wait(_Atomic uint32_t *word, uint32_t value);
void futex_wake(_Atomic uint32_t *word);

static inline bool lock_try(struct lock *lock)
{
    uint32_t expected = LOCK_FREE;

    if (__libc_single_threaded) {
        if (atomic_load_explicit(&lock->state, memory_order_relaxed) != LOCK_FREE)
            return false;
        atomic_store_explicit(&lock->state, LOCK_HELD, memory_order_relaxed);
        atomic_signal_fence(memory_order_seq_cst);
        return true;
    }
    /* Pairs with the release in lock_release. */
    return atomic_compare_exchange_strong_explicit(&lock->state, &expected, LOCK_HELD,
                                                   memory_order_acquire, memory_order_relaxed);
}

static inline void lock_take(struct lock *lock)
{
    if (!lock_try(lock))
        lock_wait(lock);
}

static inline void lock_release(struct lock *lock)
{
    if (__libc_single_threaded)
        atomic_store_explicit(&lock->state, LOCK_FREE, memory_order_release);
    else if (atomic_exchange_explicit(&lock->state, LOCK_FREE, memory_order_release) != LOCK_HELD)
        futex_wake(&lock->state);
}

#endif
