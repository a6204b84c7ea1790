/* How the command fares without the library. It starts with one run, and grows whenever a failure
 * has to be compared with it. */
#ifndef GCSTRESS_CLI_HUNT_SEARCH_BASELINE_H
#define GCSTRESS_CLI_HUNT_SEARCH_BASELINE_H

#include "cli/hunt/exec/trial.h"

struct baseline {
    const struct subject *subject;
    struct ending *endings;
    unsigned runs;
    double slowest;       /* of the runs that passed */
    struct trial witness; /* the latest run that failed, or else the latest */
};

/* Runs until one passes or it is hopeless. */
void baseline_open(struct baseline *baseline, const struct subject *subject);

/* Runs until there are this many in all. */
void baseline_extend(struct baseline *baseline, unsigned runs);

struct tally baseline_tally(const struct baseline *baseline, struct ending ending);
struct tally baseline_failures(const struct baseline *baseline);

/* Whether the command fails so often that stress could not be told from it. */
bool baseline_is_hopeless(const struct baseline *baseline);

#endif
