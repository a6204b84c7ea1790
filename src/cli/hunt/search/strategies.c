/* A good plan has few sites, in the code under test, and fails every time. Each strategy below is
 * here because some bug in the tests gets a worse plan without it. */
#include "cli/hunt/search/inquiry.h"

static size_t size_of(const struct finding *finding)
{
    return finding->schedule.spots.count;
}

static bool is_steady(const struct finding *finding)
{
    return finding->tally.failed == finding->tally.runs;
}

static bool has_kind(const struct inquiry *inquiry, enum kind kind)
{
    return (inquiry->target.kinds & KIND_BIT(kind)) != 0;
}

static void adopt(struct finding *best, struct finding *better)
{
    better->collector = best->collector;
    better->first_sites = best->first_sites;
    better->is_suppressed = best->is_suppressed;
    finding_free(best);
    *best = *better;
    *better = (struct finding){0};
}

/* Draws follow from ids, so only a plan without them survives a rebuild. */
static void drop_chance(struct reducer *reducer)
{
    struct schedule certain = reducer->finding->schedule;
    certain.percent = 0;
    if (reducer->finding->schedule.percent > 0 && reduce_to(reducer, certain) &&
        reducer->finding->is_reduced)
        reduce(reducer);
}

/* A proof names the collection that lost its object, and a process often dies in the very
 * collection that is its cause. So one run with that spot alone may do the work of twenty. Without
 * a proof the site is the best clue to the bug, so the spots before it are then preferred. */
static void try_likely_spot(struct reducer *reducer)
{
    struct spot_list spots = reducer->finding->schedule.spots;
    size_t place = 0;
    while (place < spots.count && spots.items[place] != reducer->finding->failure.likely_spot)
        place++;
    if (place == spots.count || spots.count <= FEW_SITES)
        return;

    /* This makes the diagnosis cheaper, so it goes before that, and one test alone always gets it.
     */
    struct spot_list before = spots_without(spots, place, spots.count);
    reducer->is_needed =
        runs_affordable(reducer->inquiry) > 0 ||
        (reducer->finding->schedule.test != NULL && reducer->inquiry->early_proof == NULL);

    bool is_enough =
        reduce_to_spots(reducer, spots_copy((struct spot_list){spots.items + place, 1}));
    reducer->is_needed = false;
    if (is_enough && before.count > 0 && !is_proved(reducer->inquiry))
        reduce_to_spots(reducer, before);
    else
        free(before.items);
}

/* A failure that needs earlier tests seldom needs any but those that collect. */
static void drop_idle_tests(struct reducer *reducer)
{
    struct spot_list spots = reducer->finding->schedule.spots, collecting = {0};
    for (size_t i = 0; i < spots.count; i++)
        if (spots.items[i]->site != NULL)
            APPEND(collecting.items, collecting.count, spots.items[i]);
    if (collecting.count < spots.count)
        reduce_to_spots(reducer, collecting);
    else
        free(collecting.items);
}

/* Ids differ from run to run where programs get random names, and then no list of spots will do. */
static void widen_if_ids_change(struct reducer *reducer)
{
    struct inquiry *inquiry = reducer->inquiry;
    struct finding *finding = reducer->finding;
    if (!inquiry->found_by.everywhere || size_of(finding) == 0)
        return;
    if (reducer->adopted == 0)
        reduce_by_half(reducer);

    struct tally tally = finding->tally;
    struct reducer patient = {.inquiry = inquiry, .finding = finding};
    if (reducer->adopted == 0 && !reduce_to(&patient, finding->schedule) && !patient.was_cut &&
        !inquiry->search->is_halted) {
        finding->schedule.everywhere = true;
        finding->schedule.spots.count = 0;
    }
    finding->tally = tally;
}

/* Reduces afresh from another schedule, and keeps the result if it is smaller. */
static void restart_from(const struct reducer *first, struct schedule start,
                         const struct failure *failure)
{
    struct finding *best = first->finding;
    if (size_of(best) <= FEW_SITES || !best->is_reduced)
        return;
    struct finding rival = {.failure = failure_copy(failure)};
    struct reducer reducer = {first->inquiry, &rival, .rate = first->rate};
    if (reduce_to(&reducer, start)) {
        reduce(&reducer);
        if (size_of(&rival) < size_of(best) && rival.is_reduced)
            adopt(best, &rival);
    }
    finding_free(&rival);
}

/* One bug can end a run in several ways, of which one may need far fewer sites. */
static void try_other_ending(struct reducer *reducer)
{
    if (is_failure(reducer->other->failure.ending))
        restart_from(reducer, reducer->other->schedule, &reducer->other->failure);
}

/* Several sites may only serve to make enough collections, which one busy site can do. */
static void try_more_visits(struct reducer *reducer)
{
    struct schedule dense = reducer->finding->schedule;
    dense.per_site = MANY_VISITS;
    dense.last_visit = 0;
    restart_from(reducer, dense, &reducer->finding->failure);
}

void minimise(struct inquiry *inquiry)
{
    static void (*const strategies[])(struct reducer *) = {
        drop_chance, try_likely_spot, drop_idle_tests,  widen_if_ids_change,
        reduce,      drop_chance,     try_other_ending, try_more_visits,
    };
    struct finding *finding = &inquiry->finding, other = {0};
    struct reducer reducer = {inquiry, finding, failure_rate(finding->tally), .other = &other};
    finding->first_sites = distinct_sites(finding->schedule.spots);
    for (size_t i = 0; i < COUNT_OF(strategies) && !inquiry->search->is_halted; i++)
        strategies[i](&reducer);
    finding_free(&other);
}

/* Keeps a schedule, reduced, that fails every time where the best so far does not. */
static void steady_from(struct inquiry *inquiry, struct schedule start)
{
    struct finding *best = &inquiry->finding;
    if (is_steady(best))
        return;
    struct finding rival = {.failure = failure_copy(&best->failure)};
    struct reducer reducer = {inquiry, &rival, .streak = SIFTING_STREAK};
    if (reduce_to(&reducer, start)) {
        reduce(&reducer);
        reducer.streak = STEADY_STREAK;
        if ((size_of(&rival) <= size_of(best) || size_of(&rival) <= FEW_SITES) &&
            reduce_to(&reducer, rival.schedule))
            adopt(best, &rival);
    }
    finding_free(&rival);
}

bool make_steady(struct inquiry *inquiry, struct schedule unreduced, bool is_confirmed)
{
    struct finding *best = &inquiry->finding;
    size_t before = size_of(best);
    /* The first reduction took the failure for steadier than it is, and so kept spots in vain. */
    if (is_confirmed && !is_steady(best) && before > 1) {
        reduce(&(struct reducer){inquiry, best, .rate = failure_rate(best->tally) / 2});
        is_confirmed = size_of(best) == before || confirm(inquiry);
    }
    if (is_steady(best) || size_of(best) == 0 || (!is_confirmed && plain_tally(inquiry).failed > 0))
        return is_confirmed;

    struct schedule dense = best->schedule;
    dense.per_site = MANY_VISITS;
    dense.last_visit = 0;
    dense.percent = 0;
    steady_from(inquiry, dense);
    steady_from(inquiry, unreduced);
    return is_confirmed || (is_steady(best) && confirm(inquiry));
}

void try_major(struct inquiry *inquiry)
{
    struct finding *best = &inquiry->finding;
    struct schedule major = best->schedule;
    bool has_advice = best->diagnosis != NULL && best->diagnosis->advice != NULL;
    best->kinds_failed = size_of(best) > 0 || major.everywhere ? KIND_BIT(major.kind) : 0;
    if (major.kind == KIND_MAJOR || !has_kind(inquiry, KIND_MAJOR) || size_of(best) == 0 ||
        size_of(best) > SINGLES_LIMIT || has_advice)
        return;

    major.kind = KIND_MAJOR;
    struct finding rival = {.failure = failure_copy(&best->failure)}, other = {0};
    struct reducer reducer = {inquiry, &rival, failure_rate(best->tally), .other = &other,
                              .is_needed = true};
    if (reduce_to(&reducer, major) || is_failure(other.failure.ending))
        best->kinds_failed |= KIND_BIT(KIND_MAJOR);
    else if (!inquiry->search->is_halted)
        best->kinds_passed |= KIND_BIT(KIND_MAJOR);
    finding_free(&rival);
    finding_free(&other);
}
