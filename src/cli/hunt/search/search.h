/* A whole hunt: without stress, then a survey of the sites, then one pass after another until a
 * failure holds up. */
#ifndef GCSTRESS_CLI_HUNT_SEARCH_SEARCH_H
#define GCSTRESS_CLI_HUNT_SEARCH_SEARCH_H

#include "cli/hunt/search/coverage.h"
#include "cli/hunt/search/finding.h"

/* These are hunt's exit statuses. */
enum outcome {
    OUTCOME_CLEAN = 0,
    OUTCOME_FOUND = 1,
    OUTCOME_ERROR = 2,
    OUTCOME_FAILS_ANYWAY = 3,
    OUTCOME_INCONCLUSIVE = 4,
    OUTCOME_UNSTRESSED = 5,
};

/* A pass that passed. */
struct pass {
    char *label;
    double seconds;
};

/* Starts as all zero but for the first three fields. */
struct search {
    struct subject *subject; /* gains seeds, a time limit, and perhaps the checked heap */
    bool fills_budget;
    bool has_own_time_limit;

    enum outcome outcome;
    const char *reason; /* why it is inconclusive, as a clause */
    char *unstressed;   /* why the first pass made no collection, or NULL */
    size_t hidden_in_survey;
    char *hidden; /* the name of a program that failed beyond those in a pass, or NULL */
    struct baseline baseline;
    struct finding finding; /* if inconclusive, this may hold a failure that is in doubt */
    struct coverage coverage;
    unsigned kinds;
    struct pass *passes;
    size_t pass_count, required_passed;
};

void search_run(struct search *search);

static inline bool search_has_plan(const struct search *search)
{
    return is_failure(search->finding.ending);
}

#endif
