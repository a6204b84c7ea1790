#include "cli/hunt/search/baseline.h"

#include "cli/hunt/exec/halt.h"
#include "cli/hunt/exec/progress.h"

#include <stdlib.h>

/* A command that fails one time in three fails six times running once in 729 hunts. */
enum { SLOW_RUNS = 6, QUICK_RUNS = 12, HOPELESS_PERCENT = 80 };

static const double quick_seconds = 0.5;

struct tally baseline_tally(const struct baseline *baseline, struct ending ending)
{
    struct tally tally = {.runs = baseline->runs};
    for (unsigned i = 0; i < baseline->runs; i++)
        tally.failed += same_ending(baseline->endings[i], ending);
    return tally;
}

struct tally baseline_failures(const struct baseline *baseline)
{
    struct tally passed = baseline_tally(baseline, (struct ending){.how = ENDED_WELL});
    return (struct tally){passed.runs - passed.failed, passed.runs};
}

bool baseline_is_hopeless(const struct baseline *baseline)
{
    struct tally all = baseline_failures(baseline);
    if (all.failed == all.runs && baseline->witness.seconds > quick_seconds)
        return all.runs >= SLOW_RUNS;
    return all.runs >= QUICK_RUNS && all.failed * 100 > all.runs * HOPELESS_PERCENT;
}

static void record(struct baseline *baseline, struct trial *trial)
{
    APPEND(baseline->endings, baseline->runs, trial->ending);
    if (!is_failure(trial->ending) && trial->seconds > baseline->slowest)
        baseline->slowest = trial->seconds;
    if (is_failure(trial->ending) || !is_failure(baseline->witness.ending))
        trial_keep(&baseline->witness, trial);
}

void baseline_extend(struct baseline *baseline, unsigned runs)
{
    if (baseline->runs >= runs)
        return;
    size_t count = runs - baseline->runs;
    struct trial *trials = allocate(count, sizeof *trials);
    for (size_t i = 0; i < count; i++)
        trials[i].schedule.plain = true;
    trials_run(baseline->subject, trials, count, UNTIL_ALL_END);
    for (size_t i = 0; i < count; i++) {
        if (trials[i].ending.how != ENDED_UNKNOWN)
            record(baseline, &trials[i]);
        trial_free(&trials[i]);
    }
    free(trials);
}

void baseline_open(struct baseline *baseline, const struct subject *subject)
{
    *baseline = (struct baseline){.subject = subject};
    while (baseline_failures(baseline).failed == baseline->runs &&
           !baseline_is_hopeless(baseline) && !halted()) {
        progress_doing("without stress, run %u", baseline->runs + 1);
        baseline_extend(baseline, baseline->runs + 1);
    }
}
