#include "cli/hunt/search/refine.h"

#include "cli/base/memory.h"
#include "cli/hunt/exec/halt.h"
#include "cli/hunt/search/odds.h"
#include "cli/hunt/search/reduce.h"
#include "cli/hunt/search/runtimes.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FEW_SITES = 3, PAIRED_SITES = 8, MANY_VISITS = 64, STEADY_STREAK = 10, SIFTING_STREAK = 4 };

struct refinement {
    struct finding *best;
    struct baseline *baseline;
    unsigned kinds;
    struct schedule first; /* before any reduction */
    double first_rate;
};

bool is_under_test(const struct known_site *site)
{
    static char *folder;
    if (folder == NULL && (folder = getcwd(NULL, 0)) == NULL)
        folder = "";
    if (is_extension(site->module) || site->is_argument)
        return true;
    const char *path = site->script_path;
    size_t length = strlen(folder);
    return path != NULL && length > 1 && strncmp(path, folder, length) == 0 &&
           path[length] == '/' && !is_installed_script(path + length);
}

static size_t size_of(const struct finding *finding)
{
    return finding->schedule.sites.count;
}

static bool is_steady(const struct finding *finding)
{
    return finding->tally.failed == finding->tally.runs;
}

/* A process often dies in the very collection that is its cause. Two runs then do the work of
 * twenty: that site alone, and all before it, which are preferred. */
static bool cut_at_death(struct reducer *reducer)
{
    struct site_list sites = reducer->finding->schedule.sites;
    const struct known_site *last = trial_last_site(&reducer->finding->witness);
    size_t place = 0;
    while (place < sites.count && sites.items[place] != last)
        place++;
    if (place == sites.count || sites.count <= FEW_SITES)
        return false;

    struct site_list before = sites_without(sites, place, sites.count);
    bool does_alone =
        reduce_to_sites(reducer, sites_copy((struct site_list){sites.items + place, 1}));
    if (does_alone && before.count > 0)
        reduce_to_sites(reducer, before);
    else
        free(before.items);
    return does_alone;
}

/* A busy site of a library may fall between fault and failure by luck, and names neither. So the
 * user's own go first, where they are preferred. Then the first cut: true if it removed any. */
static bool cut_once(struct reducer *reducer)
{
    struct site_list *sites = &reducer->finding->schedule.sites;
    struct site_list ordered = sites_where(*sites, is_under_test);
    size_t own = ordered.count;
    sites_join(&ordered, *sites);
    free(sites->items);
    *sites = ordered;
    if (cut_at_death(reducer))
        return true;
    if (own > 0 && 2 * own < sites->count &&
        reduce_to_sites(reducer, sites_without(*sites, own, sites->count)))
        return true;
    return reduce_by_half(reducer);
}

/* Draws follow from ids, so only a plan without them survives a rebuild. */
static bool drop_chance(struct reducer *reducer)
{
    struct schedule certain = reducer->finding->schedule;
    certain.percent = 0;
    return reducer->finding->schedule.percent > 0 && reduce_to(reducer, certain);
}

/* Ids differ from run to run where scripts or modules get random names. */
static bool ids_hold(const struct reducer *reducer)
{
    struct reducer patient = *reducer;
    patient.rate = 0; /* as rare as can be told */
    struct tally tally = reducer->finding->tally;
    bool hold = reduce_to(&patient, reducer->finding->schedule);
    reducer->finding->tally = tally;
    return hold || halted();
}

static void adopt(struct refinement *refinement, struct finding *better)
{
    better->first_sites = refinement->best->first_sites;
    finding_keep(refinement->best, better);
}

/* Reduces afresh from another schedule, and keeps the result if it is smaller. */
static void shrink_from(struct refinement *refinement, struct schedule start, struct ending ending)
{
    if (size_of(refinement->best) <= FEW_SITES || !refinement->best->is_reduced || halted())
        return;
    struct finding rival = {.ending = ending};
    struct reducer reducer = {&rival, refinement->baseline, .rate = refinement->first_rate};
    if (reduce_to(&reducer, start)) {
        reduce(&reducer);
        if (size_of(&rival) < size_of(refinement->best) && rival.is_reduced)
            adopt(refinement, &rival);
    }
    finding_free(&rival);
}

/* Several minors may only serve to age one object, which promote does at a single site. At all of
 * their sites it would age the victim too. */
static void shrink_to_promoting_pair(struct refinement *refinement)
{
    const struct finding *best = refinement->best;
    if (best->schedule.kind != KIND_MINOR || (refinement->kinds & KIND_BIT(KIND_PROMOTE)) == 0 ||
        size_of(best) > PAIRED_SITES)
        return;
    for (size_t later = 1; later < size_of(best); later++) {
        for (size_t earlier = 0; earlier < later && later < size_of(best); earlier++) {
            struct known_site *const *sites = best->schedule.sites.items;
            struct known_site *two[] = {sites[earlier], sites[later]};
            struct schedule pair = best->schedule;
            pair.kind = KIND_PROMOTE;
            pair.sites = (struct site_list){two, LENGTH(two)};
            shrink_from(refinement, pair, best->ending);
        }
    }
}

static int busiest_first(const void *one, const void *other)
{
    const struct known_site *a = *(struct known_site *const *)one;
    const struct known_site *b = *(struct known_site *const *)other;
    return a->visits != b->visits ? order_of(b->visits, a->visits) : order_of(a->id, b->id);
}

/* No one site can go, yet fewer may do: a way of failing that needs less, a busy site that
 * collects more often, another kind, or other sites altogether. */
static void shrink(struct refinement *refinement, const struct finding *other)
{
    const struct finding *best = refinement->best;
    if (size_of(best) <= FEW_SITES)
        return;
    if (is_failure(other->ending))
        shrink_from(refinement, other->schedule, other->ending);

    struct schedule dense = best->schedule;
    dense.per_site = MANY_VISITS;
    shrink_from(refinement, dense, best->ending);

    for (enum kind kind = 0; kind < KINDS; kind++) {
        struct schedule changed = best->schedule;
        changed.kind = kind;
        if ((refinement->kinds & KIND_BIT(kind)) != 0 && kind != best->schedule.kind)
            shrink_from(refinement, changed, best->ending);
    }

    shrink_to_promoting_pair(refinement);

    struct schedule reordered = refinement->first;
    reordered.sites = sites_copy(reordered.sites);
    qsort(reordered.sites.items, reordered.sites.count, sizeof *reordered.sites.items,
          busiest_first);
    shrink_from(refinement, reordered, best->ending);
    free(reordered.sites.items);
}

/* Keeps a schedule, reduced if asked, that fails every time where the best so far does not. */
static void steady_from(struct refinement *refinement, struct schedule start, bool reducing)
{
    if (is_steady(refinement->best) || halted())
        return;
    struct finding rival = {.ending = refinement->best->ending, .is_reduced = true};
    struct reducer reducer = {&rival, refinement->baseline, .streak = SIFTING_STREAK};
    if (reduce_to(&reducer, start)) {
        if (reducing) {
            cut_once(&reducer);
            reduce(&reducer);
        }
        size_t most = size_of(refinement->best) > FEW_SITES ? size_of(refinement->best) : FEW_SITES;
        reducer.streak = STEADY_STREAK;
        if (size_of(&rival) <= most && reduce_to(&reducer, rival.schedule))
            adopt(refinement, &rival);
    }
    finding_free(&rival);
}

static void steady(struct refinement *refinement)
{
    const struct finding *best = refinement->best;
    struct schedule dense = best->schedule;
    dense.per_site = MANY_VISITS;
    dense.percent = 0;
    steady_from(refinement, dense, false);
    steady_from(refinement, refinement->first, true);
    for (enum kind kind = 0; kind < KINDS; kind++) {
        struct schedule changed = best->schedule;
        changed.kind = kind;
        if ((refinement->kinds & KIND_BIT(kind)) != 0 && kind != best->schedule.kind)
            steady_from(refinement, changed, false);
    }
}

/* The first reduction took the failure for steadier than it is, and so kept sites in vain. */
static bool reduce_patiently(struct refinement *refinement)
{
    struct finding *best = refinement->best;
    size_t before = size_of(best);
    reduce(&(struct reducer){best, refinement->baseline, .rate = failure_rate(best->tally) / 2});
    return size_of(best) == before || finding_prove(best, refinement->baseline);
}

/* The kind that a bug needs says more about it than the kind that happened to find it. */
static bool fails_under_major(const struct refinement *refinement)
{
    const struct finding *best = refinement->best;
    if (best->schedule.kind == KIND_MAJOR || (refinement->kinds & KIND_BIT(KIND_MAJOR)) == 0)
        return best->schedule.kind == KIND_MAJOR;
    struct schedule major = best->schedule;
    major.kind = KIND_MAJOR;
    struct finding rival = {.ending = best->ending};
    struct finding other = {0};
    bool fails = reduce_to(
        &(struct reducer){&rival, refinement->baseline, failure_rate(best->tally), .other = &other},
        major);
    fails = fails || is_failure(other.ending);
    finding_free(&rival);
    finding_free(&other);
    return fails;
}

bool refine(struct finding *finding, struct baseline *baseline, unsigned kinds)
{
    struct finding other = {0};
    struct reducer reducer = {finding, baseline, failure_rate(finding->tally), .other = &other};
    struct schedule found_by = finding->witness.schedule;

    drop_chance(&reducer);

    struct site_list first_sites = sites_copy(finding->schedule.sites);
    struct refinement refinement = {finding, baseline, kinds, finding->schedule, reducer.rate};
    refinement.first.sites = first_sites;
    if (cut_once(&reducer) || !found_by.everywhere || ids_hold(&reducer)) {
        reduce(&reducer);
        if (drop_chance(&reducer))
            reduce(&reducer);
        shrink(&refinement, &other);
    } else {
        finding_widen(finding, found_by);
    }

    bool is_proven = finding_prove(finding, baseline);
    bool is_flaky_anyway = baseline_tally(baseline, finding->ending).failed > 0;
    if (is_proven && !is_steady(finding) && size_of(finding) > 1)
        is_proven = reduce_patiently(&refinement);
    if ((is_proven || !is_flaky_anyway) && !is_steady(finding) && size_of(finding) > 0) {
        steady(&refinement);
        is_proven = is_proven || (is_steady(finding) && finding_prove(finding, baseline));
    }
    finding->fails_under_major = is_proven && fails_under_major(&refinement);
    free(first_sites.items);
    finding_free(&other);
    return is_proven;
}
