/* Sites: the places in a program at which collections run. This counts how often each test visits
 * each site, and applies the filters that pick among sites and visits.
 *
 * A site has two ids. The short id is a hash of the module's file name, the address in that file,
 * the script's file name and the line. The full id adds the script's folder and the call into an
 * extension that the site belongs to. Neither depends on a load address or on the checkout's
 * path. */
#ifndef GCSTRESS_CORE_SITE_H
#define GCSTRESS_CORE_SITE_H

#include "core/options.h"
#include "journal/writer.h"

#include <stdbool.h>

/* Where the program is, as a collector describes it. Any part may be missing. */
struct place {
    const void *native; /* a return address; the innermost in an extension, if any */
    const char *script; /* copied, so it need not last */
    int line;
    bool loading; /* the runtime boots or loads a library, and no extension's code is running */
    const void *native_caller; /* one frame further out, to tell a shared helper's callers apart */

    /* If `native` is not in an extension: an address in the extension whose call is still running,
     * as after a tail call or in a callback, or has just returned. It is read as a return address,
     * so give a function's start plus 1. */
    const void *call;
    bool call_has_returned;

    /* Replaces the script's file name in the short id and in reports. R gives "fit() at fit.R",
     * since many of its places have a function but no script. It is copied. */
    const char *label;
};

/* The journal's counters for one visit. Both are NULL when sites are not wanted. */
struct site_counters {
    struct journal_site *site;
    struct journal_visits *in_test;
};

void sites_start(void);
void sites_forked(void);

/* A new module may lie at the addresses of one that was unloaded. */
void sites_module_loaded(void);

/* Whether anything looks at places. If not, a runtime need not work them out. */
static inline bool sites_wanted(void)
{
    return journal_on_disk || options.per_site.number || options.last_visit.number ||
           options.sites.text || options.focus.text || !options.loading.number;
}

/* Counts a visit, and says whether it collects. */
bool site_visit(const struct place *place, struct site_counters *counters);

/* Whether this is a test's first visit to a site, in a run that is to collect nowhere. */
bool site_is_new_in_survey(struct site_counters counters);

/* For such a visit; see journal_visits. */
void site_set_rank(struct site_counters counters, unsigned rank);

/* Counts a collection, or with -1 takes one back. */
void site_count_collection(struct site_counters counters, int change);

#endif
