/* From a collection that is due to one that ran: how a runtime collects at a legal place.
 *
 *     struct visit visit;
 *     if (visit_is_due() && visit_admit(&visit, &(struct place){call->caller, file, line})) {
 *         collection_begin(&visit);
 *         ...the runtime's collector...
 *         collection_end(&visit);
 *     }
 *
 * What is due belongs to the process, and the first thread at a legal place takes it. */
#ifndef GCSTRESS_CORE_VISIT_H
#define GCSTRESS_CORE_VISIT_H

#include "core/site.h"
#include "gcstress.h"

struct visit {
    struct gcstress_event event;
    struct journal_site *site;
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

#endif
