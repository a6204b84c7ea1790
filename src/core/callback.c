#include "core/callback.h"

#include "platform/lock.h"
#include "platform/pages.h"

#include <pthread.h>

/* A bit of `references`. It says that the thread which replaced the record is waiting for the
 * running calls to end. */
#define AWAITED (UINT32_C(1) << 31)

struct callback *_Atomic current_callback;

/* STRESS_CALLBACK's record. It keeps one reference for ever, so it is never retired. */
static struct callback configured = {.references = 1};

static struct lock slot_lock;
static struct callback *free_records;

static THREAD_LOCAL struct callback *held;
static THREAD_LOCAL unsigned stopping;

/* Frees a record that nobody uses any longer, and runs its `stop`. */
static void retire(struct callback *callback)
{
    gcstress_stop_fn *stop = callback->stop;
    void *data = callback->data;
    int cancellation;

    lock_take(&slot_lock);
    callback->next_free = free_records;
    free_records = callback;
    lock_release(&slot_lock);
    if (!stop)
        return;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    stopping++;
    stop(data);
    stopping--;
    pthread_setcancelstate(cancellation, NULL);
}

static void drop_reference(struct callback *callback)
{
    /* Pairs with itself and with await_running_calls: every call comes before the `stop`. */
    uint32_t before = atomic_fetch_sub_explicit(&callback->references, 1, memory_order_acq_rel);

    if (before == 1)
        retire(callback);
    else if (before == (AWAITED | 2))
        futex_wake(&callback->references);
}

/* Takes a reference, unless the count has reached 0 and the record may be reused. */
static bool retain_unless_retired(struct callback *callback)
{
    uint32_t count = atomic_load_explicit(&callback->references, memory_order_relaxed);

    /* Pairs with the release in callback_new. */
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
        if (!retain_unless_retired(callback))
            continue;
        if (callback == atomic_load(&current_callback))
            return held = callback;
        drop_reference(callback);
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
    drop_reference(callback);
}

/* Waits until only the slot's own reference is left, and then takes that. */
static void await_running_calls(struct callback *callback)
{
    atomic_fetch_or_explicit(&callback->references, AWAITED, memory_order_relaxed);
    for (;;) {
        uint32_t count = AWAITED | 1;

        /* Pairs with the release in drop_reference. */
        if (atomic_compare_exchange_strong_explicit(&callback->references, &count, 0,
                                                    memory_order_acquire, memory_order_relaxed))
            return;
        futex_wait(&callback->references, count);
    }
}

static struct callback *callback_new(gcstress_collect_fn *collect, gcstress_stop_fn *stop,
                                     void *data, bool deferred)
{
    struct callback *callback = free_records ? free_records : pages_carve(sizeof *callback);

    if (!callback)
        return NULL;
    free_records = callback->next_free;
    callback->collect = collect;
    callback->stop = stop;
    callback->data = data;
    callback->deferred = deferred;
    /* Pairs with the acquire in retain_unless_retired. */
    atomic_store_explicit(&callback->references, 1, memory_order_release);
    return callback;
}

bool callback_swap(gcstress_collect_fn *collect, gcstress_stop_fn *stop, void *data, bool deferred)
{
    lock_take(&slot_lock);

    struct callback *fresh = configured.collect ? &configured : NULL;
    if (collect && !(fresh = callback_new(collect, stop, data, deferred))) {
        lock_release(&slot_lock);
        return false;
    }

    struct callback *old = atomic_exchange(&current_callback, fresh);
    lock_release(&slot_lock);
    if (!old || old == &configured)
        return true;
    /* A thread that is inside a callback would wait for itself, so it leaves `stop` to the last
     * call. */
    if (held || stopping) {
        drop_reference(old);
    } else {
        await_running_calls(old);
        retire(old);
    }
    return true;
}

void callback_configure(gcstress_collect_fn *collect)
{
    lock_take(&slot_lock);
    configured.collect = collect;
    if (!current_callback)
        current_callback = &configured;
    lock_release(&slot_lock);
}

void callback_forked(void)
{
    struct callback *current = current_callback;

    slot_lock = (struct lock){LOCK_FREE};
    if (held)
        held->references = held == &configured;
    if (current)
        current->references = 1;
    if (held)
        held->references++;
}
