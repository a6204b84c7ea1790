#include "core/visit.h"

#include "core/callback.h"
#include "core/debugger.h"
#include "core/host.h"
#include "core/thread.h"
#include "journal/events.h"
#include "journal/writer.h"
#include "platform/lock.h"

#include <errno.h>

static struct {
    struct lock lock;
    uint64_t clock;
    size_t size;
} due;

_Atomic uint64_t multiples_due;
_Atomic journal_ref latest_collection_site;

void visits_forked(void)
{
    due.lock = (struct lock){LOCK_FREE};
    due.clock = 0;
    multiples_due = 0;
    latest_collection_site = 0;
}

void visit_make_due(const struct gcstress_event *event)
{
    lock_take(&due.lock);
    /* Threads may arrive here out of the clock's order. */
    if (event->clock > due.clock) {
        due.clock = event->clock;
        due.size = event->size;
    }
    atomic_store_explicit(&multiples_due, visit_multiples_due() + event->crossed,
                          memory_order_relaxed);
    lock_release(&due.lock);
}

struct gcstress_event visit_take_due(void)
{
    lock_take(&due.lock);

    struct gcstress_event event = {due.clock, visit_multiples_due(), due.size};
    atomic_store_explicit(&multiples_due, 0, memory_order_relaxed);
    lock_release(&due.lock);
    return event;
}

bool visit_is_due(void)
{
    return visit_multiples_due() != 0 && !this_thread.uncounted && !this_thread.paused &&
           !callback_is_set();
}

bool visit_admit(struct visit *visit, const struct place *place)
{
    int saved = errno;

    uncounted_begin();
    thread_prepare();
    *visit = (struct visit){.event = visit_take_due(), .generation = journal_generation};

    bool admitted = visit->event.crossed != 0 && site_visit(place, &visit->counters);
    uncounted_end();
    errno = saved;
    return admitted;
}

EXPORT NOINLINE void gcstress_breakpoint(void)
{
    __asm__ volatile("");
}

void collection_begin(struct visit *visit)
{
    uncounted_begin();
    thread_prepare();
    if (visit->generation != journal_generation)
        visit->counters = (struct site_counters){0};
    visit->generation = journal_generation;
    visit->task =
        (struct journal_task *)((char *)this_thread.totals - offsetof(struct journal_task, totals));
    visit->task->totals.collections++;
    site_count_collection(visit->counters, 1);
    visit->entry = NULL;
    this_thread.is_collecting = true;
    if (journal_on_disk) {
        debugger_await_at_collection();

        uint64_t crossed = visit->event.crossed;
        struct journal_event event = {
            .clock = visit->event.clock,
            .task = visit->task->id,
            .site = journal_ref_of(visit->counters.site),
            .crossed = crossed < UINT32_MAX ? (uint32_t)crossed : UINT32_MAX,
        };

        atomic_store_explicit(&latest_collection_site, event.site, memory_order_relaxed);
        visit->entry = event_begin(&event);
        visit->number = event.number;
        if (options.verify.number == VERIFY_FULL)
            host_collection_beginning();
    }
    gcstress_breakpoint();
}

void collection_end(struct visit *visit)
{
    /* A finalizer may have forked, and this may be the child. */
    thread_prepare();
    if (visit->entry && visit->generation == journal_generation)
        event_end(visit->entry, visit->number);
    this_thread.is_collecting = false;
    uncounted_end();
}

void collection_cancel(struct visit *visit)
{
    thread_prepare();
    if (visit->generation == journal_generation) {
        visit->task->totals.collections--;
        site_count_collection(visit->counters, -1);
        if (journal_on_disk)
            event_cancel(visit->entry, visit->number);
    }
    this_thread.is_collecting = false;
    uncounted_end();
}
