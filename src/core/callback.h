/* The slot that holds the user's callback.
 *
 * A callback is a reference-counted record. The slot holds one reference, and each running call
 * holds another. Records are reused but never unmapped, so a reader may safely take a reference to
 * a stale one; it then checks that the slot still holds that record. Whoever drops the last
 * reference runs `stop`. */
#ifndef GCSTRESS_CORE_CALLBACK_H
#define GCSTRESS_CORE_CALLBACK_H

#include "gcstress.h"
#include "platform/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>

struct callback {
    gcstress_collect_fn *collect;
    gcstress_stop_fn *stop;
    void *data;
    bool deferred;
    _Atomic uint32_t references;
    struct callback *next_free;
};

extern HIDDEN struct callback *_Atomic current_callback;

/* A hint: the slot may change at once. */
static inline bool callback_is_set(void)
{
    return atomic_load_explicit(&current_callback, memory_order_relaxed) != NULL;
}

/* Returns the current callback, or NULL, and keeps it from being stopped until callback_release. It
 * takes no lock. A thread may hold one at a time. */
struct callback *callback_acquire(void);
void callback_run(const struct callback *callback, const struct gcstress_event *event);
void callback_release(struct callback *callback);

/* As gcstress_set_callback. False if there is no memory. */
bool callback_swap(gcstress_collect_fn *collect, gcstress_stop_fn *stop, void *data, bool deferred);

/* Sets the function of STRESS_CALLBACK, which fills the slot whenever the program has set none. */
void callback_configure(gcstress_collect_fn *collect);

/* Forgets the calls of threads that the child does not have. */
void callback_forked(void);

#endif
