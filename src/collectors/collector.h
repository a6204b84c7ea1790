/* The seam behind which every built-in collector stands: this struct, and a row in
 * collectors.def. Any function may be NULL. */
#ifndef GCSTRESS_COLLECTORS_COLLECTOR_H
#define GCSTRESS_COLLECTORS_COLLECTOR_H

#include "core/extensions.h"
#include "core/options.h"
#include "core/visit.h"
#include "gcstress.h"
#include "platform/elf/module.h"

struct collector {
    /* A runtime has these two: whether a module is its home, and the KIND_BITs that it can run. */
    bool (*lives_in)(const struct module *module);
    unsigned kinds;

    /* Runs once, uncounted, before main or when `library` arrives; `library` is NULL unless this is
     * a runtime. That may be inside malloc and under the loader's lock, and the runtime may not be
     * running yet, so only look up symbols and set hooks. If it cannot work, it says why with
     * journal_note and returns false. */
    bool (*attach)(const struct module *library);

    /* After attach, under the same rules, for each module that is there or arrives later, at the
     * latest before dlsym looks into it. A module may be shown again. Returns whether it is one
     * of the runtime's native extensions. */
    bool (*adopt)(const struct module *module);

    /* A collector has one of these. Both run uncounted, inside malloc, on any thread, and errno is
     * kept around them. `collect` is the collection itself. `on_due` tells a runtime that one is
     * due, so that it can ask for a legal place; see core/visit.h. */
    void (*collect)(const struct gcstress_event *event);
    void (*on_due)(void);

    /* In a forked child, before its first request is counted. Its journal is new. */
    void (*forked)(void);

    /* At exit, after the program's destructors and before the summary. */
    void (*finish)(void);

    /* In its place before _exit, perhaps in a signal handler. */
    void (*before_raw_exit)(void);
};

/* The kind to run: STRESS_KIND, or the nearest one that the runtime has. Set before attach. */
extern HIDDEN enum kind collector_kind;

/* For a runtime that learns of fewer kinds than it declared. Settles collector_kind again. */
void collector_offer_kinds(unsigned kinds);

/* Runs one collection of collector_kind. Returns false if the runtime turned out not to collect. */
typedef bool collect_fn(void *data);

/* Begins an admitted visit's collection: journals it and renews the poison. Only a runtime whose
 * collection may end in another frame calls this, and then collection_end or collection_cancel. */
void collector_begin(struct visit *visit);

/* Runs an admitted visit's whole collection, and returns what `collect` did. It is inline because
 * a conservative collector would scan one more frame. */
static ALWAYS_INLINE bool collector_run(struct visit *visit, collect_fn *collect, void *data)
{
    collector_begin(visit);

    bool has_collected = collect(data);

    if (has_collected)
        collection_end(visit);
    else
        collection_cancel(visit);
    return has_collected;
}

/* The usual step at a legal place, once visit_is_due: counts a visit there, and collects if the
 * site's filters admit it. Returns whether it collected. */
static ALWAYS_INLINE bool collector_visit(const struct place *place, collect_fn *collect,
                                          void *data)
{
    struct visit visit;

    return visit_admit(&visit, place) && collector_run(&visit, collect, data);
}

#endif
