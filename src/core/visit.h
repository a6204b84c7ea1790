/* From a collection that is due to one that ran: the steps that a runtime takes at a legal place.
 * collectors/collector.h joins them into one.
 *
 * What is due belongs to the process, and the first thread at a legal place takes it. */
#ifndef GCSTRESS_CORE_VISIT_H
#define GCSTRESS_CORE_VISIT_H

#include "core/site.h"
#include "gcstress.h"

#include <stdatomic.h>

struct visit {
    struct gcstress_event event;
    struct site_counters counters;
    struct journal_task *task;
    struct journal_event *entry;
    uint64_t number;
    unsigned generation;
};

/* A few loads. False on a paused or uncounted thread, and while a callback is the collector. */
bool visit_is_due(void);

/* Takes what is due, counts a visit at the place, and says whether the site filters let it
 * collect. An admitted visit that never begins is a point that became no collection. */
bool visit_admit(struct visit *visit, const struct place *place);

/* Count and journal one collection, on one thread, which is uncounted in between. A visit may be
 * admitted earlier and elsewhere, when the runtime is only asked to collect at its next chance. */
void collection_begin(struct visit *visit);
void collection_end(struct visit *visit);

/* In place of collection_end, when the runtime turned out not to collect. */
void collection_cancel(struct visit *visit);

/* Does nothing, just before each collection. It is exported for debuggers to stop at. */
EXPORT void gcstress_breakpoint(void);

/* The rest is for the core, on an uncounted thread. */

extern HIDDEN _Atomic uint64_t multiples_due;

/* The site of the latest collection to begin, or none. No other data hangs on it. */
extern HIDDEN _Atomic journal_ref latest_collection_site;

/* A hint, unless the caller is visit.c and holds its lock. */
static inline uint64_t visit_multiples_due(void)
{
    return atomic_load_explicit(&multiples_due, memory_order_relaxed);
}

void visit_make_due(const struct gcstress_event *event);

/* The latest point, with all the multiples that are due; `crossed` is 0 if none is. */
struct gcstress_event visit_take_due(void);

void visits_forked(void);

#endif
