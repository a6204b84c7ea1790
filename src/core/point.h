/* Decides what a point leads to: nothing, a collection at once, or a collection that becomes due
 * and runs at the runtime's next safe place. */
#ifndef GCSTRESS_CORE_POINT_H
#define GCSTRESS_CORE_POINT_H

#include "core/callback.h"
#include "core/clock.h"
#include "core/site.h"
#include "core/thread.h"
#include "core/visit.h"
#include "gcstress.h"
#include "journal/writer.h"

#include <sys/single_threaded.h>

/* What a point does when no callback is set: `collect` collects at once, and `on_due` tells a
 * runtime that a collection is due. With neither function, a point does nothing. */
struct action {
    void (*collect)(const struct gcstress_event *event);
    void (*on_due)(void);
};

/* Sets the action, which must last. Points before the first call stay due, and are merged into the
 * first collection. */
void point_arm(const struct action *action);

/* Acts on a point. This and all below need a prepared thread inside one uncounted_begin.
 * `place->native` is a raw return address, which may lie in libc. */
void point_reach(const struct point *reached, const struct place *place);
void point_run_deferred(const struct place *place);

/* The action's `collect`, if no option filters points or asks for their sites; else NULL. */
extern HIDDEN void (*_Atomic unfiltered_collect)(const struct gcstress_event *event);

/* Counts a collection that neither a runtime nor a callback ran, such as a purge. */
static inline void count_fallback_collection(void)
{
    if (__libc_single_threaded)
        journal->fallback_collections++;
    else
        __atomic_fetch_add(&journal->fallback_collections, 1, __ATOMIC_RELAXED);
}

/* The usual case of point_reach, which needs no place. It is inline because a small factor makes
 * every thirtieth request a point. If it returns false, point_reach must follow. */
static ALWAYS_INLINE bool point_reach_quickly(const struct gcstress_event *event)
{
    /* Pairs with the release in point_arm. */
    __typeof__(*unfiltered_collect) *collect =
        atomic_load_explicit(&unfiltered_collect, memory_order_acquire);

    if (UNLIKELY(!collect || (journal_on_disk | callback_is_set() | this_thread.paused |
                              this_thread.missed | visit_multiples_due()) != 0))
        return false;
    this_thread.totals->points++;
    this_thread.totals->collections++;
    count_fallback_collection();
    gcstress_breakpoint();
    collect(event);
    return true;
}

#endif
