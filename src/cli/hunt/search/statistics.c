#include "cli/hunt/search/statistics.h"

#include "cli/hunt/search/constants.h"

static double binomial(unsigned of, unsigned chosen)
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
    for (unsigned here = stressed.failed; here <= failed && here <= stressed.runs; here++)
        as_many += binomial(stressed.runs, here) * binomial(plain.runs, failed - here);
    return as_many / binomial(stressed.runs + plain.runs, failed);
}

double failure_rate(struct tally tally)
{
    return (tally.failed + 0.5) / (tally.runs + 1);
}

unsigned runs_to_clear(struct tally tally)
{
    unsigned runs = 0;
    double unseen = 1;
    for (; unseen > MISS_CHANCE && runs < CLEARING_RUNS_LIMIT; runs++)
        unseen *= 1 - failure_rate(tally);
    return runs;
}

struct sequential_test sequential_test_of(double guilty, struct tally plain, double unseen)
{
    double innocent = plain.failed > 0 ? failure_rate(plain) : unseen;
    double least = innocent + (1 - innocent) * (plain.failed > 0 ? LEAST_GAP_OF_FLAKY : LEAST_GAP);
    return (struct sequential_test){guilty > least ? guilty : least, innocent, .ratio = 1};
}

enum judgement sequential_test_add(struct sequential_test *test, bool failed)
{
    test->tally.runs++;
    test->tally.failed += failed;
    test->ratio *=
        failed ? test->guilty / test->innocent : (1 - test->guilty) / (1 - test->innocent);
    if (test->ratio > GUILTY_ABOVE)
        return GUILTY;
    bool is_over = test->ratio < INNOCENT_BELOW || test->tally.runs >= SEQUENTIAL_RUNS_LIMIT;
    return is_over ? INNOCENT : UNDECIDED;
}
