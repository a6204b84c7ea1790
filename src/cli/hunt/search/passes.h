/* The schedules that a search tries, in order. They depend on counts and hardly on time, so a hunt
 * does the same work on any machine. */
#ifndef GCSTRESS_CLI_HUNT_SEARCH_PASSES_H
#define GCSTRESS_CLI_HUNT_SEARCH_PASSES_H

#include "cli/hunt/exec/trial.h"

struct passes {
    struct schedule *list;
    size_t count;
    size_t required; /* a hunt that stops before this many have run is not clean */

    enum kind kinds[KINDS]; /* cheapest first */
    size_t kind_count;
    struct schedule base;
    uint64_t per_site;
    size_t random_count;
};

/* `survey` visited every site and collected at none. `kinds` has at least one KIND_BIT. */
struct passes passes_for(const struct subject *subject, const struct trial *survey, unsigned kinds,
                         double plain_seconds);

/* Appends another random schedule. They never run out, and grow denser. */
void passes_add_random(struct passes *passes);

/* "minor", "major at 25% of points, seed 2" and the like. The caller frees it. */
char *pass_label(const struct schedule *schedule);

#endif
