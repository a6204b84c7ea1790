#include "cli/hunt/search/odds.h"

enum { WEIGHING_RUNS = 40, CLEARING_RUNS = 100 };

/* A wrong "guilty" throws the cause away. A wrong "innocent" only leaves a site in for now. */
static const double guilty_above = 50, innocent_below = 0.2;

/* The rate of a failure that no plain run has shown. */
static const double unseen_rate = 0.001;

/* The chance that a failure which is still there goes unseen in a replay. */
static const double miss_chance = 0.003;

static double ways(unsigned of, unsigned chosen)
{
    double count = chosen <= of ? 1 : 0;
    for (unsigned i = 0; i < chosen && i < of; i++)
        count = count * (of - i) / (i + 1);
    return count;
}

double chance_of_luck(struct tally stressed, struct tally plain)
{
    unsigned failed = stressed.failed + plain.failed;
    double as_many = 0;
    for (unsigned here = stressed.failed; here <= failed; here++)
        as_many += ways(stressed.runs, here) * ways(plain.runs, failed - here);
    return as_many / ways(stressed.runs + plain.runs, failed);
}

double failure_rate(struct tally tally)
{
    return (tally.failed + 0.5) / (tally.runs + 1);
}

unsigned runs_to_clear(struct tally tally)
{
    unsigned runs = 0;
    double unseen = 1;
    for (; unseen > miss_chance && runs < CLEARING_RUNS; runs++)
        unseen *= 1 - failure_rate(tally);
    return runs;
}

struct weighing weighing_between(double guilty, struct tally plain)
{
    double innocent = plain.failed > 0 ? failure_rate(plain) : unseen_rate;
    /* Rates that lie closer than this cannot be told apart in a sensible number of runs. */
    double least = innocent + (1 - innocent) * (plain.failed > 0 ? 0.5 : 0.1);
    return (struct weighing){guilty > least ? guilty : least, innocent, .ratio = 1};
}

enum judgement weigh(struct weighing *weighing, bool failed)
{
    weighing->tally.runs++;
    weighing->tally.failed += failed;
    weighing->ratio *= failed ? weighing->guilty / weighing->innocent
                              : (1 - weighing->guilty) / (1 - weighing->innocent);
    if (weighing->ratio > guilty_above)
        return GUILTY;
    return weighing->ratio < innocent_below || weighing->tally.runs >= WEIGHING_RUNS ? INNOCENT
                                                                                     : UNDECIDED;
}
