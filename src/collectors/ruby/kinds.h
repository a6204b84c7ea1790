/* The kinds of collection. Each runs by the path that Ruby itself would take.
 * Only a compaction that moves every object calls a method, so only it can run finalizers or switch
 * threads. */
#ifndef GCSTRESS_COLLECTORS_RUBY_KINDS_H
#define GCSTRESS_COLLECTORS_RUBY_KINDS_H

#include "core/options.h"
#include "platform/elf/module.h"

/* kinds.c */

enum {
    RUBY_KINDS = KIND_BIT(KIND_MAJOR) | KIND_BIT(KIND_MINOR) | KIND_BIT(KIND_PROMOTE) |
                 KIND_BIT(KIND_COMPACT)
};

void ruby_kinds_start(void);
void ruby_kinds_stop(void);

/* Whether the program has turned the collector off. Finishes a collection that is under way. */
bool ruby_collector_is_off(void);

/* Call it at a legal place, on an uncounted thread, with the collector on. It returns false if Ruby
 * ran no collection of that kind. A compaction that may call no method needs ruby_auto_compact. */
bool ruby_collect(enum kind kind, bool may_call_method);

/* Tells the journal how many objects there are, by which a hunt prices its collections. */
void ruby_report_live_objects(void);

/* compact.c: a compaction that moves every object that can move. GC.compact moves only enough of
 * them to fill the holes. */

/* Looks up what a compaction needs, so that the first one makes no symbols. */
void ruby_compact_start(void);

/* Call it from the job, or just before a method. Other threads may run before it returns. It
 * returns false if one of them is compacting already, or if Ruby did not compact. */
bool ruby_compact(void);

/* Whether it may be called just before a method, where there are other threads. */
bool ruby_compacts_before_method(void);

void ruby_compact_forked(void);

/* Adds a note to the journal if the last compaction failed. */
void ruby_compact_finish(void);

/* settings.c: two settings that decide what a full collection does. Ruby offers them only as
 * methods of GC, and no method may be called at most legal places. */

/* Ruby's own variable behind GC.auto_compact. It is NULL unless the kind is `compact`, before Ruby
 * has compiled its first script, and where it could not be found. */
extern HIDDEN unsigned char *ruby_auto_compact;

/* `home` must last. */
void ruby_settings_start(const struct module *home);

#endif
