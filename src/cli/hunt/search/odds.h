/* Telling a failure that collections cause from one that comes by chance. */
#ifndef GCSTRESS_CLI_HUNT_SEARCH_ODDS_H
#define GCSTRESS_CLI_HUNT_SEARCH_ODDS_H

#include "cli/hunt/exec/ending.h"

/* The chance that the stressed runs would hold so many of all the failures if stress made no
 * difference: Fisher's exact test, one-sided. */
double chance_of_luck(struct tally stressed, struct tally plain);

/* An estimate that is never 0 or 1. */
double failure_rate(struct tally tally);

/* How many runs must pass before a failure with this tally can be called gone. */
unsigned runs_to_clear(struct tally tally);

/* Wald's sequential test of whether a schedule fails at the rate `guilty` or only at `innocent`.
 * For a steady failure of a steady command, one run decides. */
struct weighing {
    double guilty, innocent;
    double ratio;
    struct tally tally;
};

enum judgement { UNDECIDED, GUILTY, INNOCENT };

struct weighing weighing_between(double guilty, struct tally plain);
enum judgement weigh(struct weighing *weighing, bool failed);

#endif
