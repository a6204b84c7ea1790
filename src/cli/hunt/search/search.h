/* A whole hunt: a run without stress, a survey of tests and sites, and then passes that collect.
 * Each failure on the way is isolated, checked against controls, reduced and confirmed.
 *
 * Given the same observations, it asks for the same runs. */
#ifndef GCSTRESS_CLI_HUNT_SEARCH_SEARCH_H
#define GCSTRESS_CLI_HUNT_SEARCH_SEARCH_H

#include "cli/hunt/model/verdict.h"

/* What the user has asked for. */
struct search_options {
    bool has_collector; /* given by --collector, so the search chooses none */
    unsigned kinds;     /* KIND_BITs; 0 for all that each collector has */
    uint64_t per_site, seed;
    const char *patterns; /* of --focus, or NULL */
    bool fills_budget;    /* goes on until the observer halts it */
    size_t jobs, max_findings;
    size_t shard, shards; /* `shard` counts from 0, and `shards` is at least 1 */
    struct progress progress;

    /* Gives a finding its fullest diagnosis, and says whether the user has suppressed it. */
    void (*diagnose)(struct finding *finding, struct observer *observer);
};

void search_run(struct observer *observer, const struct search_options *options,
                struct verdict *verdict);

#endif
