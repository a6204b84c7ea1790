/* Delta debugging over sites.
 *
 * Failure is not monotonic in the set of sites, so nothing is inferred: a finding only ever takes
 * a schedule that was seen to end in the same way. Of sites that would do, the earliest stay. */
#ifndef GCSTRESS_CLI_HUNT_SEARCH_REDUCE_H
#define GCSTRESS_CLI_HUNT_SEARCH_REDUCE_H

#include "cli/hunt/search/finding.h"

struct reducer {
    struct finding *finding;
    struct baseline *baseline;
    double rate;           /* at which a schedule that holds the cause is expected to fail */
    unsigned streak;       /* if not 0, a schedule must instead fail this many times running */
    struct finding *other; /* if not NULL, takes the smallest failure that ended in another way */
    unsigned tries;
    bool needs_both_halves;
};

/* Adopts a schedule, with a copy of its sites, if it fails as the finding does. */
bool reduce_to(struct reducer *reducer, struct schedule schedule);

/* The same for the finding's schedule at other sites, which it frees. */
bool reduce_to_sites(struct reducer *reducer, struct site_list sites);

/* Keeps the earlier half of the sites if that will do, or else the later. False if neither. */
bool reduce_by_half(struct reducer *reducer);

/* Removes sites until no single one can go. */
void reduce(struct reducer *reducer);

#endif
