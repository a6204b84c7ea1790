#include "core/charge.h"

#include "core/point.h"

#include <errno.h>

static ALWAYS_INLINE void charge_at(size_t size, const struct place *place)
{
    if (this_thread.uncounted || size >= REQUEST_LIMIT)
        return;

    int saved = errno;
    uncounted_begin();
    thread_prepare();
    if (UNLIKELY(this_thread.watcher) && this_thread.watcher(place->native))
        thread_watch(NULL);

    struct tick tick = {.event.size = size};
    if (LIKELY(this_thread.own_lease))
        clock_charge(this_thread.own_lease, size, &tick);
    else
        clock_charge_to(this_thread.totals, size, &tick);
    /* A signal handler has forked meanwhile. The request was the parent's. */
    if (UNLIKELY(atomic_load_explicit(process_generation, memory_order_relaxed) == 0))
        thread_prepare();
    else if (tick.event.crossed != 0)
        point_reach(&tick, place);
    uncounted_end();
    errno = saved;
}

void charge_slowly_at(size_t size, const struct place *place)
{
    charge_at(size, place);
}

void charge_slowly(size_t size, const void *caller)
{
    charge_at(size, &(struct place){.native = caller});
}
