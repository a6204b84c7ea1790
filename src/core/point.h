/* What becomes of a point: nothing, a collection at once, or a collection that is due later. */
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

/* What a point does when no callback is set. With neither function, it does nothing. */
struct action {
    void (*collect)(const struct gcstress_event *event);
    void (*on_due)(void);
};

/* Points that come before the first call stay due, and join the first collection.
 * `action` must last. */
void point_arm(const struct action *action);

/* The rest is for a prepared thread inside one uncounted_begin. `place->native` is a raw return
 * address, which may lie in libc. */
void point_reach(const struct point *reached, const struct place *place);
void point_run_deferred(const struct place *place);

/* The action's `collect`, if no option filters points or asks for their sites; else NULL. */
extern HIDDEN void (*_Atomic unfiltered_collect)(const struct gcstress_event *event);

/* Counts a collection that neither a runtime nor a callback ran. */
static inline void count_stand_in(void)
{
    if (__libc_single_threaded)
        journal->stand_ins++;
    else
        __atomic_fetch_add(&journal->stand_ins, 1, __ATOMIC_RELAXED);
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
    count_stand_in();
    gcstress_breakpoint();
    collect(event);
    return true;
}

#endif
