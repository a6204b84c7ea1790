#include "cli/hunt/search/reduce.h"

#include "cli/hunt/exec/halt.h"
#include "cli/hunt/exec/progress.h"
#include "cli/hunt/search/odds.h"

#include <stdlib.h>

/* A failure that needs hundreds of sites, such as a test's own timeout, would take thousands. */
enum { TRIES_LIMIT = 400, SINGLES_LIMIT = 8 };

static bool must_stop(const struct reducer *reducer)
{
    return halted() || reducer->tries >= TRIES_LIMIT;
}

static void note_other(struct reducer *reducer, struct trial *trial)
{
    struct finding *other = reducer->other;
    if (other == NULL || !is_failure(trial->ending) || trial->collected.count == 0 ||
        baseline_tally(reducer->baseline, trial->ending).failed > 0)
        return;
    if (!is_failure(other->ending) || trial->collected.count < other->schedule.sites.count) {
        struct finding smaller = finding_from(trial);
        finding_keep(other, &smaller);
    }
}

static enum judgement weigh_streak(struct weighing *weighing, bool failed, unsigned streak)
{
    weigh(weighing, failed);
    return !failed ? INNOCENT : weighing->tally.runs < streak ? UNDECIDED : GUILTY;
}

/* Repeats a trial that has run once until it is judged, and adopts its schedule if guilty. */
static bool judge(struct reducer *reducer, struct trial *trial)
{
    struct finding *finding = reducer->finding;
    struct tally plain = baseline_tally(reducer->baseline, finding->ending);
    struct weighing weighing = weighing_between(reducer->rate, plain);
    reducer->tries++;
    for (;;) {
        bool failed = same_ending(trial->ending, finding->ending);
        enum judgement judgement = reducer->streak > 0
                                       ? weigh_streak(&weighing, failed, reducer->streak)
                                       : weigh(&weighing, failed);
        if (judgement == GUILTY)
            break;
        if (!failed)
            note_other(reducer, trial);
        if (judgement == INNOCENT || halted())
            return false;
        trial_free(trial);
        trials_run(reducer->baseline->subject, trial, 1, UNTIL_ALL_END);
    }

    /* A site that this run never reached is not needed, unless it may have failed by chance. */
    struct site_list sites = plain.failed > 0
                                 ? sites_copy(trial->schedule.sites)
                                 : sites_also_in(trial->schedule.sites, trial->collected);
    free(finding->schedule.sites.items);
    finding->schedule = trial->schedule;
    finding->schedule.sites = sites;
    finding->tally = weighing.tally;
    trial_keep(&finding->witness, trial);
    return true;
}

/* Runs candidates side by side and adopts the first that is guilty. Returns its place, or `count`.
 * Frees the trials and their sites. */
static size_t adopt_first(struct reducer *reducer, struct trial *trials, size_t count)
{
    size_t sites = reducer->finding->schedule.sites.count, first = 0;
    progress_doing("reducing: %zu site%s left", sites, plural(sites));
    trials_run(reducer->baseline->subject, trials, count, UNTIL_ALL_END);
    while (first < count && !judge(reducer, &trials[first]))
        first++;
    for (size_t i = 0; i < count; i++) {
        free(trials[i].schedule.sites.items);
        trial_free(&trials[i]);
    }
    return first;
}

static struct trial at_sites(const struct reducer *reducer, struct site_list sites)
{
    struct trial trial = {.schedule = reducer->finding->schedule};
    trial.schedule.sites = sites;
    return trial;
}

bool reduce_to(struct reducer *reducer, struct schedule schedule)
{
    schedule.sites = sites_copy(schedule.sites);
    return adopt_first(reducer, &(struct trial){.schedule = schedule}, 1) == 0;
}

bool reduce_to_sites(struct reducer *reducer, struct site_list sites)
{
    struct trial trial = at_sites(reducer, sites);
    return adopt_first(reducer, &trial, 1) == 0;
}

static size_t chunk_start(size_t end, size_t chunk)
{
    return (end - 1) / chunk * chunk;
}

/* Tries without each chunk, the latest first, and never without all. True if any went. */
static bool sweep(struct reducer *reducer, size_t chunk)
{
    const struct site_list *sites = &reducer->finding->schedule.sites;
    size_t jobs = reducer->baseline->subject->jobs, before = sites->count;
    struct trial *trials = allocate(jobs, sizeof *trials);

    for (size_t end = sites->count; end > 0 && sites->count > chunk && !must_stop(reducer);) {
        size_t count = 0;
        for (size_t until = end; until > 0 && count < jobs; until = chunk_start(until, chunk))
            trials[count++] =
                at_sites(reducer, sites_without(*sites, chunk_start(until, chunk), until));
        size_t first = adopt_first(reducer, trials, count);
        for (size_t i = 0; i <= first && i < count; i++)
            end = chunk_start(end, chunk);
        if (end > sites->count)
            end = sites->count;
    }
    free(trials);
    return sites->count < before;
}

/* One site may do alone although no other can be taken from the whole. */
static void try_singles(struct reducer *reducer)
{
    const struct site_list *sites = &reducer->finding->schedule.sites;
    for (size_t i = 0; sites->count > 2 && sites->count <= SINGLES_LIMIT && i < sites->count; i++)
        if (must_stop(reducer) ||
            reduce_to_sites(reducer, sites_copy((struct site_list){sites->items + i, 1})))
            return;
}

bool reduce_by_half(struct reducer *reducer)
{
    reducer->needs_both_halves = !sweep(reducer, (reducer->finding->schedule.sites.count + 1) / 2);
    return !reducer->needs_both_halves;
}

void reduce(struct reducer *reducer)
{
    const struct site_list *sites = &reducer->finding->schedule.sites;
    for (size_t chunk = reducer->needs_both_halves ? (sites->count + 1) / 2 : sites->count;
         chunk > 2;) {
        chunk = ((chunk < sites->count ? chunk : sites->count) + 1) / 2;
        if (chunk > 1)
            sweep(reducer, chunk);
    }
    while (sweep(reducer, 1))
        continue;
    try_singles(reducer);
    reducer->finding->is_reduced = !must_stop(reducer);
}
