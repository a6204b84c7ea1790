#include "cli/hunt/search/passes.h"

#include "cli/base/memory.h"
#include "cli/hunt/search/refine.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    RANDOM_PASSES = 3,
    SMALL_RANDOM_PASSES = 16,
    DEAR_TURN = 5,     /* past the random passes that a large program gets without a budget */
    SMALL_PASS = 250,  /* collections */
    DENSE_PASS = 2000, /* collections */
    DENSEST_DOUBLINGS = 10,
    OWN_SHARE = 3,
};

static const double quick_seconds = 0.25, quick_plain_seconds = 0.13, start_seconds = 2;
static const enum kind by_cost[] = {KIND_MINOR, KIND_STEP, KIND_PROMOTE, KIND_MAJOR, KIND_COMPACT};

/* What a pass would cost: the first `per_site` visits of each site, and then the visits 2^k. */
static uint64_t collections_at(struct site_list sites, uint64_t per_site)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < sites.count; i++) {
        uint64_t visits = sites.items[i]->visits;
        if (per_site == 0 || visits <= per_site)
            sum += visits;
        else
            sum += per_site + (uint64_t)(__builtin_clzll(per_site) - __builtin_clzll(visits));
    }
    return sum;
}

static void add_each_kind(struct passes *passes, struct schedule schedule)
{
    for (size_t i = 0; i < passes->kind_count; i++) {
        schedule.kind = passes->kinds[i];
        APPEND(passes->list, passes->count, schedule);
    }
}

/* Under a large test runner, the code under test gets every kind before the runner gets any. */
static void add_own_sites(struct passes *passes, struct site_list visited)
{
    struct schedule own = passes->base;
    own.everywhere = false;
    own.sites = sites_where(visited, is_under_test);
    uint64_t all = collections_at(visited, passes->per_site);
    if (own.sites.count > 0 && all > DENSE_PASS &&
        collections_at(own.sites, passes->per_site) * OWN_SHARE < all)
        add_each_kind(passes, own);
    else
        free(own.sites.items);
}

/* A fault may show only on a site's 37th visit. A small program can afford to look there. */
static void add_dense(struct passes *passes, struct site_list visited)
{
    struct schedule dense = passes->base;
    dense.per_site = passes->per_site;
    while (dense.per_site < DENSE_PASS && collections_at(visited, 2 * dense.per_site) <= DENSE_PASS)
        dense.per_site = dense.per_site > 0 ? 2 * dense.per_site : DENSE_PASS;
    if (collections_at(visited, dense.per_site) > collections_at(visited, passes->per_site) &&
        passes->per_site > 0)
        APPEND(passes->list, passes->count, dense);
}

void passes_add_random(struct passes *passes)
{
    /* A quarter does best: enough to age a parent, and seldom so much that its child ages too. */
    static const unsigned percents[] = {50, 25, 10, 90, 25, 25, 50, 25};
    size_t number = passes->random_count++, round = number / LENGTH(percents);
    struct schedule random = passes->base;
    random.percent = percents[number % LENGTH(percents)];
    random.seed += number;
    /* A dear kind costs ten times the cheapest or more, so they take turns at one schedule. */
    if (number % LENGTH(percents) == DEAR_TURN)
        random.kind = passes->kinds[(passes->kind_count / 2 + round) % passes->kind_count];
    size_t doublings = number / SMALL_RANDOM_PASSES;
    random.per_site = passes->per_site
                      << (doublings < DENSEST_DOUBLINGS ? doublings : DENSEST_DOUBLINGS);
    APPEND(passes->list, passes->count, random);
}

/* Only a script that does little is given time for a slow start, as of R or on a busy machine. */
static bool is_small(const struct trial *survey, uint64_t per_site, double plain_seconds)
{
    bool does_little = collections_at(survey->visited, 0) <= DENSE_PASS;
    bool is_quick = survey->seconds < quick_seconds && plain_seconds < quick_plain_seconds;
    return collections_at(survey->visited, per_site) <= SMALL_PASS &&
           (does_little ? survey->seconds < start_seconds : is_quick);
}

struct passes passes_for(const struct subject *subject, const struct trial *survey, unsigned kinds,
                         double plain_seconds)
{
    struct options chosen = settings_parsed(&subject->settings);
    struct passes passes = {.per_site = chosen.per_site.number};
    for (size_t i = 0; i < LENGTH(by_cost); i++)
        if ((kinds & KIND_BIT(by_cost[i])) != 0)
            passes.kinds[passes.kind_count++] = by_cost[i];
    passes.base = (struct schedule){.kind = passes.kinds[0],
                                    .seed = chosen.seed.number,
                                    .unpoisoned = survey->schedule.unpoisoned,
                                    .everywhere = true};

    add_own_sites(&passes, survey->visited);
    add_each_kind(&passes, passes.base);
    passes.required = passes.count;

    add_dense(&passes, survey->visited);
    size_t randoms =
        is_small(survey, passes.per_site, plain_seconds) ? SMALL_RANDOM_PASSES : RANDOM_PASSES;
    while (passes.random_count < randoms)
        passes_add_random(&passes);
    return passes;
}

char *pass_label(const struct schedule *schedule)
{
    const char *kind = kind_names[schedule->kind];
    if (schedule->percent > 0)
        return formatted("%s at %u%% of points, seed %" PRIu64, kind, schedule->percent,
                         schedule->seed);
    if (schedule->per_site > 0)
        return formatted("%s, %" PRIu64 " per site", kind, schedule->per_site);
    if (!schedule->everywhere && schedule->sites.count == 0)
        return copy_of("no collection");
    return formatted("%s%s", kind, schedule->everywhere ? "" : " in the code under test");
}
