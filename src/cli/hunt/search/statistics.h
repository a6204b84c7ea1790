/* Telling a failure that collections cause from one that comes by chance. */
#ifndef GCSTRESS_CLI_HUNT_SEARCH_STATISTICS_H
#define GCSTRESS_CLI_HUNT_SEARCH_STATISTICS_H

#include "cli/hunt/model/failure.h"

/* The chance that the stressed runs would hold so many of all the failures if stress made no
 * difference: Fisher's exact test, one-sided. */
double chance_of_luck(struct tally stressed, struct tally plain);

/* An estimate that is never 0 or 1. */
double failure_rate(struct tally tally);

/* How many runs must pass before a failure with this tally can be called gone. */
unsigned runs_to_clear(struct tally tally);

/* Wald's test of whether a schedule fails at the rate `guilty` or only at `innocent`. For a steady
 * failure of a steady command, one run decides. */
struct sequential_test {
    double guilty, innocent;
    double ratio;
    struct tally tally;
};

enum judgement { UNDECIDED, GUILTY, INNOCENT };

/* The innocent rate is that of `plain`, or `unseen` if none of those runs failed. */
struct sequential_test sequential_test_of(double guilty, struct tally plain, double unseen);
enum judgement sequential_test_add(struct sequential_test *test, bool failed);

#endif
