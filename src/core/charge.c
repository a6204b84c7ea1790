#include "core/charge.h"

#include "core/point.h"

#include <errno.h>

void charge_slowly_at(size_t size, const struct place *place)
{
    if (this_thread.uncounted || size >= REQUEST_LIMIT)
        return;

    int saved = errno;
    uncounted_begin();
    thread_prepare();
    if (UNLIKELY(this_thread.watcher) && this_thread.watcher(place->native))
        thread_watch(NULL);

    struct tick tick = {0};
    if (LIKELY(this_thread.own_lease))
        clock_charge(this_thread.own_lease, size, &tick);
    else
        clock_charge_to(this_thread.totals, size, &tick);
    if (tick.crossed != 0)
        point_reach(&tick, size, place);
    uncounted_end();
    errno = saved;
}

void charge_slowly(size_t size, const void *caller)
{
    charge_slowly_at(size, &(struct place){.native = caller});
}
