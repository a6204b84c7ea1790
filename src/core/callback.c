#include "core/callback.h"

#include "platform/lock.h"
#include "platform/pages.h"

#include <pthread.h>

/* In `references`: the thread that took the record out of the slot waits to be the last. */
#define AWAITED (UINT32_C(1) << 31)

struct callback *_Atomic current_callback;

/* Keeps its first reference for ever. */
static struct callback configured = {.references = 1};

static struct lock swapping;
static struct callback *free_records;

static THREAD_LOCAL struct callback *held;
static THREAD_LOCAL unsigned stopping;

static void retire(struct callback *callback)
{
    gcstress_stop_fn *stop = callback->stop;
    void *data = callback->data;
    int cancellation;

    lock_take(&swapping);
    callback->next_free = free_records;
    free_records = callback;
    lock_release(&swapping);
    if (!stop)
        return;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    stopping++;
    stop(data);
    stopping--;
    pthread_setcancelstate(cancellation, NULL);
}

static void drop(struct callback *callback)
{
    /* Pairs with itself and with await_last: every call comes before the `stop`. */
    uint32_t before = atomic_fetch_sub_explicit(&callback->references, 1, memory_order_acq_rel);

    if (before == 1)
        retire(callback);
    else if (before == (AWAITED | 2))
        futex_wake(&callback->references);
}

static bool count_unless_retired(struct callback *callback)
{
    uint32_t count = atomic_load_explicit(&callback->references, memory_order_relaxed);

    /* Pairs with the release in fill. */
    while (count != 0)
        if (atomic_compare_exchange_weak_explicit(&callback->references, &count, count + 1,
                                                  memory_order_acquire, memory_order_relaxed))
            return true;
    return false;
}

struct callback *callback_acquire(void)
{
    for (;;) {
        /* Both loads pair with the exchange in callback_swap. */
        struct callback *callback = atomic_load(&current_callback);

        if (!callback)
            return NULL;
        if (!count_unless_retired(callback))
            continue;
        if (callback == atomic_load(&current_callback))
            return held = callback;
        drop(callback);
    }
}

void callback_run(const struct callback *callback, const struct gcstress_event *event)
{
    int cancellation;

    /* malloc is no cancellation point, and write, which a callback may call, is one. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    callback->collect(event, callback->data);
    pthread_setcancelstate(cancellation, NULL);
}

void callback_release(struct callback *callback)
{
    held = NULL;
    drop(callback);
}

static void await_last(struct callback *callback)
{
    atomic_fetch_or_explicit(&callback->references, AWAITED, memory_order_relaxed);
    for (;;) {
        uint32_t count = AWAITED | 1;

        /* Pairs with the release in drop. */
        if (atomic_compare_exchange_strong_explicit(&callback->references, &count, 0,
                                                    memory_order_acquire, memory_order_relaxed))
            return;
        futex_wait(&callback->references, count);
    }
}

static struct callback *fill(gcstress_collect_fn *collect, gcstress_stop_fn *stop, void *data,
                             bool deferred)
{
    struct callback *callback = free_records ? free_records : pages_carve(sizeof *callback);

    if (!callback)
        return NULL;
    free_records = callback->next_free;
    callback->collect = collect;
    callback->stop = stop;
    callback->data = data;
    callback->deferred = deferred;
    /* Pairs with the acquire in count_unless_retired. */
    atomic_store_explicit(&callback->references, 1, memory_order_release);
    return callback;
}

bool callback_swap(gcstress_collect_fn *collect, gcstress_stop_fn *stop, void *data, bool deferred)
{
    lock_take(&swapping);

    struct callback *fresh = configured.collect ? &configured : NULL;
    if (collect && !(fresh = fill(collect, stop, data, deferred))) {
        lock_release(&swapping);
        return false;
    }

    struct callback *old = atomic_exchange(&current_callback, fresh);
    lock_release(&swapping);
    if (!old || old == &configured)
        return true;
    if (held || stopping) {
        drop(old);
    } else {
        await_last(old);
        retire(old);
    }
    return true;
}

void callback_configure(gcstress_collect_fn *collect)
{
    lock_take(&swapping);
    configured.collect = collect;
    if (!current_callback)
        current_callback = &configured;
    lock_release(&swapping);
}

void callback_forked(void)
{
    struct callback *current = current_callback;

    swapping = (struct lock){LOCK_FREE};
    if (held)
        held->references = held == &configured;
    if (current)
        current->references = 1;
    if (held)
        held->references++;
}
