/* Spends a fixed allowance where the bugs are. A small script gets every site in every pass, and a
 * large suite gets as many of its first spots, in the order of priority.c, as the allowance buys.
 */
#include "cli/hunt/search/internal.h"

struct planner {
    const struct target *target;
    const struct search_options *options;
    struct pass_list *passes;

    enum kind kinds[KINDS]; /* cheapest first */
    size_t kind_count;
    struct spot_order orders[2];
    size_t count, under_test; /* of the spots in each order */
    size_t next[KINDS];       /* the first spot that a kind has not had */
    uint64_t per_site[KINDS]; /* of a kind's latest pass */
    uint64_t allowance_us;
    size_t random_count, further_count;
};

/* The spots from `from` until `until` of one kind's order. */
struct slice {
    enum kind kind;
    size_t from, until;
    uint64_t per_site;
    bool takes_first_visits; /* and no later ones */
};

static const struct spot_count *spot_at(const struct planner *planner, enum kind kind, size_t place)
{
    bool is_dear = kind == KIND_COMPACT || (kind == KIND_MAJOR && kind != planner->kinds[0]);
    return planner->orders[is_dear].items[place];
}

static uint64_t cost_of(const struct planner *planner, enum kind kind)
{
    return collection_cost(planner->target->collector, kind, planner->target->live_objects);
}

static uint64_t collections_at(const struct planner *planner, struct slice slice, size_t place)
{
    const struct spot_count *spot = spot_at(planner, slice.kind, place);
    return (spot->repeats + 1) *
           (slice.takes_first_visits ? 1 : collections_in(spot->visits, slice.per_site));
}

static uint64_t collections_in_slice(const struct planner *planner, struct slice slice)
{
    uint64_t sum = 0;
    for (size_t i = slice.from; i < slice.until; i++)
        sum += collections_at(planner, slice, i);
    return sum;
}

static bool fits(const struct planner *planner, struct slice slice, uint64_t allowance_us)
{
    return collections_in_slice(planner, slice) * cost_of(planner, slice.kind) <= allowance_us;
}

/* The longest slice from a spot on that an allowance pays for, and at least that one spot. */
static struct slice slice_within(const struct planner *planner, enum kind kind, size_t from,
                                 uint64_t allowance_us)
{
    struct slice slice = {kind, from, planner->count, .per_site = planner->options->per_site};
    if (slice.per_site == 0 || fits(planner, slice, allowance_us))
        return slice;
    slice.until = planner->under_test;
    if (slice.per_site == USUAL_PER_SITE && !fits(planner, slice, allowance_us))
        slice.per_site = 1;
    /* A loop's later visits cost five times its first, so only a cheap kind keeps them. */
    slice.takes_first_visits = slice.per_site == 1 && !fits(planner, slice, allowance_us) &&
                               cost_of(planner, kind) > CHEAP_COLLECTION_US;

    uint64_t spent = 0, cost = cost_of(planner, kind);
    for (slice.until = from; slice.until < planner->count; slice.until++) {
        bool is_first = slice.until == from;
        if (slice.until == planner->under_test && !is_first &&
            allowance_us > spent + OTHER_SITES_ALLOWANCE_US)
            allowance_us = spent + OTHER_SITES_ALLOWANCE_US;
        spent += cost * collections_at(planner, slice, slice.until);
        if (spent > allowance_us && !is_first)
            break;
    }
    return slice;
}

static struct planned_pass *add_pass(struct planner *planner, struct slice slice)
{
    struct planned_pass pass = {.schedule = planner->target->base, .target = planner->target};
    struct schedule *schedule = &pass.schedule;
    schedule->kind = slice.kind;
    schedule->per_site = slice.per_site != planner->options->per_site ? slice.per_site : 0;
    schedule->last_visit = slice.takes_first_visits;
    schedule->everywhere = slice.from == 0 && slice.until == planner->count;
    schedule->skips_idle_tests = planner->target->run_cost_us >= LONG_RUN_US &&
                                 planner->further_count == 0 && !schedule->everywhere;
    for (size_t i = slice.from; i < slice.until; i++)
        APPEND(schedule->spots.items, schedule->spots.count, spot_at(planner, slice.kind, i)->spot);

    pass.collections = collections_in_slice(planner, slice);
    pass.cost_us = pass.collections * cost_of(planner, slice.kind);
    planner->allowance_us -=
        pass.cost_us < planner->allowance_us ? pass.cost_us : planner->allowance_us;
    APPEND(planner->passes->items, planner->passes->count, pass);
    return &planner->passes->items[planner->passes->count - 1];
}

static struct planned_pass *add_next_spots(struct planner *planner, enum kind kind,
                                           uint64_t allowance_us)
{
    struct slice slice = slice_within(planner, kind, planner->next[kind], allowance_us);
    planner->next[kind] = slice.until;
    planner->per_site[kind] = slice.per_site;
    return add_pass(planner, slice);
}

/* More visits at the spots that a kind has had. False if the allowance pays for none. */
static bool add_denser(struct planner *planner, enum kind kind, uint64_t allowance_us)
{
    struct slice slice = {kind, 0, planner->next[kind], .per_site = planner->per_site[kind]};
    uint64_t before = collections_in_slice(planner, slice);
    for (struct slice denser = slice; slice.per_site > 0 && slice.per_site < DENSE_COLLECTIONS;) {
        denser.per_site *= 2;
        if (!fits(planner, denser, allowance_us) ||
            collections_in_slice(planner, denser) > before + DENSE_COLLECTIONS)
            break;
        slice = denser;
    }
    return collections_in_slice(planner, slice) > before && add_pass(planner, slice) != NULL;
}

/* False if the schedule would do too little to be run. */
static bool add_random(struct planner *planner, uint64_t allowance_us)
{
    /* A quarter does best: enough to age a parent, and seldom so much that its child ages too. */
    static const unsigned percents[] = {50, 25, 10, 90, 25, 25, 50, 25};
    size_t number = planner->random_count++, turn = number % COUNT_OF(percents);
    size_t dear = (planner->kind_count / 2 + number / COUNT_OF(percents)) % planner->kind_count;
    enum kind kind = planner->kinds[turn == DEAR_TURN ? dear : 0];
    struct slice slice = slice_within(planner, kind, 0, allowance_us);
    size_t doublings = number / RANDOM_PASSES;
    slice.per_site <<= doublings < DENSEST_DOUBLINGS ? doublings : DENSEST_DOUBLINGS;

    uint64_t visits = 0;
    for (size_t i = slice.from; i < slice.until; i++)
        visits += spot_at(planner, kind, i)->visits;
    if (visits * percents[turn] / 100 < LEAST_RANDOM_COLLECTIONS && planner->further_count == 0)
        return false;

    struct schedule *schedule = &add_pass(planner, slice)->schedule;
    schedule->percent = percents[turn];
    schedule->seed = planner->options->seed + number;
    return true;
}

/* What the next of so many passes may spend. */
static uint64_t share(const struct planner *planner, size_t passes)
{
    return planner->allowance_us / (passes < LATER_PASS_SHARES ? passes : LATER_PASS_SHARES);
}

static void add_later_passes(struct planner *planner, size_t passes)
{
    enum kind cheapest = planner->kinds[0];
    if (passes > 0 && planner->next[cheapest] < planner->under_test)
        add_next_spots(planner, cheapest, share(planner, passes--));
    else if (passes > 0)
        passes -= add_denser(planner, cheapest, share(planner, passes));

    /* Promote only ages objects for a missing barrier, which a random minor does as well. */
    for (size_t i = planner->kind_count; i-- > 0;) {
        enum kind kind = planner->kinds[i];
        if (passes > 0 && kind != cheapest && kind != KIND_PROMOTE &&
            planner->next[kind] < planner->under_test)
            add_next_spots(planner, kind, share(planner, passes--));
        for (unsigned seed = 1;
             passes > 0 && seed < seeds_of_kind(planner->target->collector, kind); seed++)
            add_pass(planner, slice_within(planner, kind, 0, share(planner, passes--)))
                ->schedule.seed = planner->options->seed + seed;
    }
    while (passes > 0 && planner->random_count < RANDOM_PASSES &&
           planner->allowance_us > OTHER_SITES_ALLOWANCE_US)
        passes -= add_random(planner, share(planner, passes));
}

static unsigned kinds_of(const struct search *search, const struct target *target)
{
    return search->options->kinds != 0 ? search->options->kinds : target->kinds;
}

/* How many runs are left for a target once every target has had its first passes. */
static size_t later_passes(const struct search *search, const struct target *target)
{
    size_t spent = search->full_runs,
           runs = FULL_RUNS + RUNS_ALLOWANCE_US / (target->run_cost_us + 1);
    for (size_t i = 0; i < search->target_count; i++)
        spent += (size_t)__builtin_popcount(kinds_of(search, &search->targets[i]));
    return runs > spent && !only_checks(target->collector) ? (runs - spent) / search->target_count
                                                           : 0;
}

static void order_kinds(struct planner *planner, unsigned kinds)
{
    for (enum kind kind = 0; kind < KINDS; kind++) {
        size_t place = planner->kind_count;
        if ((kinds & KIND_BIT(kind)) == 0)
            continue;
        for (; place > 0 && cost_of(planner, planner->kinds[place - 1]) > cost_of(planner, kind);
             place--)
            planner->kinds[place] = planner->kinds[place - 1];
        planner->kinds[place] = kind;
        planner->kind_count++;
    }
}

static unsigned weight_of(enum kind kind)
{
    return kind == KIND_MINOR     ? MINOR_WEIGHT
           : kind == KIND_COMPACT ? COMPACT_WEIGHT
           : kind == KIND_PROMOTE ? PROMOTE_WEIGHT
                                  : USUAL_WEIGHT;
}

/* The kinds before this one have had their turn, so it shares only with those after it. */
static uint64_t share_of(const struct planner *planner, size_t index, uint64_t allowance_us)
{
    unsigned own = weight_of(planner->kinds[index]);
    unsigned all = own;
    for (size_t i = index + 1; i < planner->kind_count; i++)
        all += weight_of(planner->kinds[i]);
    return allowance_us * own / all;
}

struct planner *plan_passes(const struct search *search, const struct target *target,
                            struct pass_list *passes)
{
    struct planner *planner = allocate(1, sizeof *planner);
    *planner = (struct planner){.target = target, .options = search->options, .passes = passes};
    order_kinds(planner, kinds_of(search, target));
    order_spots(search, target, planner->orders);
    planner->count = planner->orders[0].count;
    planner->under_test = planner->orders[0].under_test;

    /* Whoever asks for more visits gets them on top, and not in place of other spots. */
    uint64_t visits = search->options->per_site;
    visits = visits < USUAL_PER_SITE      ? USUAL_PER_SITE
             : visits > DENSE_COLLECTIONS ? DENSE_COLLECTIONS
                                          : visits;
    planner->allowance_us =
        COLLECTIONS_ALLOWANCE_US / search->target_count * visits / USUAL_PER_SITE;

    size_t later = later_passes(search, target);
    /* A long run costs more than the collections of a last pass, so it is spent on collections. */
    if (later > 1 && target->run_cost_us >= LONG_RUN_US) {
        planner->allowance_us += target->run_cost_us;
        later--;
    }
    uint64_t kept = later > 0 ? planner->allowance_us * (100 - THIN_PERCENT) / 100 : 0;
    for (size_t i = 0; i < planner->kind_count; i++) {
        enum kind kind = planner->kinds[i];
        uint64_t thin = planner->allowance_us > kept ? planner->allowance_us - kept : 0;
        struct planned_pass *pass = add_next_spots(planner, kind, share_of(planner, i, thin));
        pass->is_required = true;
        /* What one test loses, another may use. The cheapest kind loses the most young objects, and
         * the dearest all that any other would. */
        pass->schedule.skips_idle_tests &= i > 0 && i + 1 < planner->kind_count;
    }
    add_later_passes(planner, later);
    return planner;
}

void plan_further_pass(struct planner *planner)
{
    /* The kind that has had the fewest spots takes turns with the random schedules. */
    enum kind behind = planner->kinds[0];
    for (size_t i = 1; i < planner->kind_count; i++)
        if (planner->next[planner->kinds[i]] < planner->next[behind])
            behind = planner->kinds[i];
    if (planner->further_count++ % 2 == 0 && planner->next[behind] < planner->count)
        add_next_spots(planner, behind, BUDGET_PASS_US);
    else
        add_random(planner, BUDGET_PASS_US);
}

void planner_free(struct planner *planner)
{
    for (size_t i = 0; i < COUNT_OF(planner->orders); i++)
        free(planner->orders[i].items);
    free(planner);
}
