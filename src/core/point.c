#include "core/point.h"

#include "core/schedule.h"
#include "platform/stack/stack.h"

static const struct action *_Atomic armed;
void (*_Atomic unfiltered_collect)(const struct gcstress_event *event);

void point_arm(const struct action *action)
{
    bool is_unfiltered = action && schedule_admits_all() && !sites_wanted();

    /* These pair with the acquires in point_reach and point_reach_quickly. */
    atomic_store_explicit(&armed, action, memory_order_release);
    atomic_store_explicit(&unfiltered_collect, is_unfiltered ? action->collect : NULL,
                          memory_order_release);
}

static NOINLINE bool site_admits(struct visit *visit, struct place place)
{
    place.native = program_caller(place.native);
    return site_visit(&place, &visit->counters);
}

/* Collects, if the site filters allow it: with the callback if there is one, or else with the
 * action. */
static ALWAYS_INLINE void collect(struct gcstress_event event, const struct place *place,
                                  const struct callback *callback, const struct action *action)
{
    struct visit visit = {.event = event, .generation = journal_generation};

    if (sites_wanted() && !site_admits(&visit, *place))
        return;
    if (!callback)
        count_fallback_collection();
    collection_begin(&visit);
    if (callback)
        callback_run(callback, &visit.event);
    else
        action->collect(&visit.event);
    collection_end(&visit);
}

/* Collects now if the collector can run inside malloc, and otherwise makes a collection due. A
 * paused thread only remembers the point for its next event. */
static void dispatch(const struct gcstress_event *point, const struct place *place,
                     const struct action *action)
{
    if (this_thread.paused) {
        this_thread.missed += point->crossed;
        return;
    }

    struct gcstress_event event = {point->clock, point->crossed + this_thread.missed, point->size};
    struct callback *callback = callback_is_set() ? callback_acquire() : NULL;

    this_thread.missed = 0;
    if (callback ? !callback->deferred : action && action->collect) {
        if (UNLIKELY(visit_multiples_due() != 0))
            event.crossed += visit_take_due().crossed;
        collect(event, place, callback, action);
    } else if (callback || !action || action->on_due) {
        visit_make_due(&event);
        if (!callback && action)
            action->on_due();
    }
    if (callback)
        callback_release(callback);
}

void point_reach(const struct point *reached, const struct place *place)
{
    /* Pairs with the release in point_arm. */
    const struct action *action = atomic_load_explicit(&armed, memory_order_acquire);

    this_thread.totals->points++;
    if (schedule_admits(reached))
        dispatch(&reached->event, place, action);
}

void point_run_deferred(const struct place *place)
{
    struct callback *callback = this_thread.paused ? NULL : callback_acquire();

    if (!callback)
        return;
    if (callback->deferred) {
        struct gcstress_event event = visit_take_due();

        if (event.crossed != 0)
            collect(event, place, callback, NULL);
    }
    callback_release(callback);
}
