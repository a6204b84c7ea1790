/* What the passes of a search have stressed, and what they could not. */
#ifndef GCSTRESS_CLI_HUNT_SEARCH_COVERAGE_H
#define GCSTRESS_CLI_HUNT_SEARCH_COVERAGE_H

#include "cli/hunt/exec/trial.h"

/* Each once, in order of first sight. */
struct names {
    char **items;
    size_t count;
};

struct coverage {
    struct site_list sites;
    uint64_t collections;
    unsigned kinds; /* KIND_BITs */
    struct names programs, collectors;
    struct names notes; /* what the library said it left out */
    struct names extensions, stressed_extensions;
};

void coverage_add(struct coverage *coverage, const struct subject *subject,
                  const struct trial *trial);

/* The extensions that were loaded and in which nothing collected. Free only the array. */
struct names unstressed_extensions(const struct coverage *coverage);

#endif
