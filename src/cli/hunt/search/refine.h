/* From a failure to the best plan for it: few sites, in the user's own code, failing every time. */
#ifndef GCSTRESS_CLI_HUNT_SEARCH_REFINE_H
#define GCSTRESS_CLI_HUNT_SEARCH_REFINE_H

#include "cli/hunt/search/finding.h"

/* Returns whether the finding was proven. `kinds` are the KIND_BITs that it may change to. */
bool refine(struct finding *finding, struct baseline *baseline, unsigned kinds);

/* Whether a site is in an extension, or in a script that the user wrote. */
bool is_under_test(const struct known_site *site);

#endif
