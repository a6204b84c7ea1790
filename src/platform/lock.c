#include "platform/lock.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Together these spin for some microseconds. A running thread holds none of the locks that long. */
enum { SPIN_ATTEMPTS = 64, PAUSES_PER_ATTEMPT = 4 };

static void futex(_Atomic uint32_t *word, int operation, uint32_t value)
{
    int saved = errno;

    syscall(SYS_futex, word, operation, value, NULL);
    errno = saved;
}

void futex_wait(_Atomic uint32_t *word, uint32_t value)
{
    futex(word, FUTEX_WAIT_PRIVATE, value);
}

void futex_wake(_Atomic uint32_t *word)
{
    futex(word, FUTEX_WAKE_PRIVATE, 1);
}

void lock_wait(struct lock *lock)
{
    for (int attempt = 0; attempt < SPIN_ATTEMPTS; attempt++) {
        /* Each read takes the cache line away from the holder, so pause between reads. */
        for (int pause = 0; pause < PAUSES_PER_ATTEMPT; pause++)
            cpu_relax();
        if (atomic_load_explicit(&lock->state, memory_order_relaxed) == LOCK_FREE && lock_try(lock))
            return;
    }
    /* Pairs with the release in lock_release. */
    while (atomic_exchange_explicit(&lock->state, LOCK_CONTENDED, memory_order_acquire) !=
           LOCK_FREE)
        futex_wait(&lock->state, LOCK_CONTENDED);
}

bool lock_try_for_a_second(struct lock *lock)
{
    int saved = errno;
    bool taken = lock_try(lock);

    for (int millisecond = 0; millisecond < 1000 && !taken; millisecond++) {
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
        taken = lock_try(lock);
    }
    errno = saved;
    return taken;
}
