/* Runs each kind of collection by the path that Ruby itself would take.
 * Only a compaction in the job calls a method, and so only it can run finalizers or switch threads.
 */
#ifndef GCSTRESS_COLLECTORS_RUBY_KINDS_H
#define GCSTRESS_COLLECTORS_RUBY_KINDS_H

#include "core/options.h"

enum {
    RUBY_KINDS = KIND_BIT(KIND_MAJOR) | KIND_BIT(KIND_MINOR) | KIND_BIT(KIND_PROMOTE) |
                 KIND_BIT(KIND_COMPACT)
};

void ruby_kinds_start(void);
void ruby_kinds_stop(void);

/* Whether the program has turned the collector off. Finishes a collection that is under way. */
bool ruby_collector_is_off(void);

/* At a legal place, on an uncounted thread, with the collector on. False if Ruby ran no collection
 * of that kind. Outside the job, a compaction needs ruby_auto_compact. */
bool ruby_collect(enum kind kind, bool in_job);

/* Tells the journal how many objects there are, by which a hunt prices its collections. */
void ruby_report_live_objects(void);

#endif
