#include "core/charge.h"

#include "core/point.h"

#include <errno.h>

/* This and the next are out of line, so that the usual point needs no `struct place` and saves no
 * registers. */
static NOINLINE void reach_point(const struct point *point, const void *caller,
                                 const struct place *place)
{
    /* A signal handler forked during the charge. The point is the parent's, so the child only
     * restarts. */
    if (atomic_load_explicit(process_generation, memory_order_relaxed) == 0)
        thread_prepare();
    else if (point->event.crossed != 0)
        point_reach(point, place ? place : &(struct place){.native = caller});
}

/* For a thread that is new, is watched (see thread_watch) or has exited. */
static NOINLINE void charge_with_no_usual_lease(size_t size, const void *caller,
                                                struct point *point)
{
    thread_prepare();
    if (this_thread.watcher && this_thread.watcher(caller))
        thread_watch(NULL);
    if (this_thread.own_lease)
        clock_charge(this_thread.own_lease, size, point);
    else
        clock_charge_to(this_thread.totals, size, point);
}

/* The slow path of a request. `place` is NULL if only the caller is known. */
static ALWAYS_INLINE void charge_at(size_t size, const void *caller, const struct place *place)
{
    if (UNLIKELY(this_thread.uncounted || size >= REQUEST_LIMIT))
        return;

    int saved = errno;
    struct point point = {.event.size = size};

    uncounted_begin();
    if (LIKELY(thread_is_prepared() && this_thread.usual_lease != &empty_lease))
        clock_charge(this_thread.usual_lease, size, &point);
    else
        charge_with_no_usual_lease(size, caller, &point);
    if (UNLIKELY(!thread_is_prepared() ||
                 (point.event.crossed != 0 && !point_reach_quickly(&point.event))))
        reach_point(&point, caller, place);
    uncounted_end();
    errno = saved;
}

void charge_slowly_at(size_t size, const struct place *place)
{
    charge_at(size, place->native, place);
}

void charge_slowly(size_t size, const void *caller)
{
    charge_at(size, caller, NULL);
}
