/* Sites: where collections run, how often each was visited, and the filters on them.
 *
 * An id is a hash of the module's file name, the address in that file, the script's file name and
 * the line. It holds no folder and no load address, so it is the same from run to run. */
#ifndef GCSTRESS_CORE_SITE_H
#define GCSTRESS_CORE_SITE_H

#include "core/options.h"
#include "journal/writer.h"

#include <stdbool.h>

/* Any part may be missing. */
struct place {
    const void *native; /* a return address, best the innermost one in an extension */
    const char *script; /* copied, so it need not last */
    int line;
    bool loading; /* the runtime boots or loads a library, and no extension's code is running */
    const void *native_caller; /* one frame further out, to tell a shared helper's callers apart */
};

void sites_start(void);
void sites_forked(void);

/* Whether anything looks at places. If not, a runtime need not work them out. */
static inline bool sites_wanted(void)
{
    return journal_on_disk || options.per_site.number || options.sites.text ||
           !options.loading.number;
}

/* Counts a visit, and says whether it collects. `*site` is NULL when sites are not wanted. */
bool site_visit(const struct place *place, struct journal_site **site);

#endif
