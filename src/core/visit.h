/* The steps from a collection that is due to one that has run. A runtime that cannot collect inside
 * malloc takes them at a safe place, and each arrival there with a collection due is a visit.
 * collectors/collector.h joins the steps into one call.
 *
 * A due collection belongs to the process, and the first thread to reach a safe place takes it. */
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

/* Whether a collection is due, at the cost of a few loads. It is false on a paused or uncounted
 * thread, and while a callback is the collector. */
bool visit_is_due(void);

/* Takes the due collection, counts a visit at the place, and says whether the site filters let it
 * collect. If the caller then does not collect, the point is simply lost. */
bool visit_admit(struct visit *visit, const struct place *place);

/* Call these around one collection, on one thread, which is uncounted in between. They count it and
 * journal it. The visit may have been admitted earlier and elsewhere, if the runtime was only asked
 * to collect at its next chance. */
void collection_begin(struct visit *visit);
void collection_end(struct visit *visit);

/* In place of collection_end, when the runtime turned out not to collect. */
void collection_cancel(struct visit *visit);

/* Does nothing, just before each collection. It is exported for debuggers to stop at. */
EXPORT void gcstress_breakpoint(void);

/* The rest is for the core, on an uncounted thread. */

extern HIDDEN _Atomic uint64_t multiples_due;

/* The site of the latest collection to begin, or 0. It orders no other data, so relaxed accesses
 * do. */
extern HIDDEN _Atomic journal_ref latest_collection_site;

/* The multiples of the factor that no collection has yet stood for. It is only a hint outside
 * visit.c's lock. */
static inline uint64_t visit_multiples_due(void)
{
    return atomic_load_explicit(&multiples_due, memory_order_relaxed);
}

void visit_make_due(const struct gcstress_event *event);

/* Takes what is due, as one event for the latest point. Its `crossed` is 0 if nothing is. */
struct gcstress_event visit_take_due(void);

void visits_forked(void);

#endif
