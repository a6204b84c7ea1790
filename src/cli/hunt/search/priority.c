/* Each native place of the code under test comes once, then each once more, and so on. So any
 * first part of an order spreads over as much of that code as it can. */
#include "cli/hunt/search/internal.h"

#include "journal/reader.h"
#include "platform/map.h"

/* What a test reaches of the code under test. */
struct reach {
    uint64_t signature; /* the same for tests that reach the same places */
    uint64_t rarity;    /* each place adds its share of RARITY_OF_PLACE */
};

enum { RARITY_OF_PLACE = 1 << 20 };

/* Candidates are sorted by these members in turn, from `group` on. */
struct candidate {
    const struct spot_count *count;
    bool is_under_test;
    bool counts_for_reach; /* it is the first of its place in its test */
    struct reach reach;
    uint64_t group;
    uint32_t round;
    uint64_t lot;
    uint32_t position; /* in the survey */
};

static int compare(const void *one, const void *other)
{
    const struct candidate *a = one, *b = other;
    return a->group != b->group   ? order_of(a->group, b->group)
           : a->round != b->round ? order_of(a->round, b->round)
           : a->lot != b->lot     ? order_of(a->lot, b->lot)
                                  : order_of(a->position, b->position);
}

/* Sorts, and makes each candidate's round its place within its group. */
static void deal_rounds(struct candidate *candidates, size_t count)
{
    qsort(candidates, count, sizeof *candidates, compare);
    for (size_t i = 0; i < count; i++) {
        bool follows = i > 0 && candidates[i].group == candidates[i - 1].group;
        candidates[i].round = follows ? candidates[i - 1].round + 1 : 0;
    }
}

static uint64_t test_key(const struct candidate *candidate)
{
    const struct known_test *test = candidate->count->spot->test;
    return test != NULL ? test->id : 0;
}

static uint64_t place_key(const struct candidate *candidate)
{
    return site_place_key(candidate->count->spot->site);
}

static void group_by(struct candidate *candidates, size_t count,
                     uint64_t (*key)(const struct candidate *))
{
    for (size_t i = 0; i < count; i++)
        candidates[i].group = key(&candidates[i]);
    deal_rounds(candidates, count);
}

static size_t end_of_group(const struct candidate *candidates, size_t count, size_t start)
{
    size_t end = start;
    while (end < count && candidates[end].group == candidates[start].group)
        end++;
    return end;
}

static uint64_t place_in_test_key(const struct candidate *candidate)
{
    return hash_number(place_key(candidate), test_key(candidate));
}

/* Gives each candidate the reach of its test. */
static void measure_reach(struct candidate *candidates, size_t count)
{
    group_by(candidates, count, place_in_test_key);
    for (size_t i = 0; i < count; i++)
        candidates[i].counts_for_reach = candidates[i].round == 0 && candidates[i].is_under_test;

    group_by(candidates, count, place_key);
    for (size_t start = 0, end; start < count; start = end) {
        size_t tests = 0;
        end = end_of_group(candidates, count, start);
        for (size_t i = start; i < end; i++)
            tests += candidates[i].counts_for_reach;
        for (size_t i = start; i < end; i++)
            if (candidates[i].counts_for_reach && tests > 0)
                candidates[i].reach = (struct reach){candidates[i].group, RARITY_OF_PLACE / tests};
    }

    group_by(candidates, count, test_key);
    for (size_t start = 0, end; start < count; start = end) {
        struct reach sum = {0};
        end = end_of_group(candidates, count, start);
        for (size_t i = start; i < end; i++) {
            sum.signature += candidates[i].reach.signature;
            sum.rarity += candidates[i].reach.rarity;
        }
        for (size_t i = start; i < end; i++)
            candidates[i].reach = sum;
    }
}

static uint64_t place_and_reach_key(const struct candidate *candidate)
{
    return hash_number(place_key(candidate), candidate->reach.signature);
}

/* A lost object shows only in code that goes on to use it. So a place first gets the tests that
 * reach the rarest code, and of tests that reach the same code, only one in each turn. */
static void deal_within_places(struct candidate *candidates, size_t count)
{
    measure_reach(candidates, count);
    for (size_t i = 0; i < count; i++)
        candidates[i].round = 0;
    group_by(candidates, count, place_and_reach_key);
    for (size_t i = 0; i < count; i++)
        candidates[i].lot = UINT64_MAX - candidates[i].reach.rarity;
    group_by(candidates, count, place_key);
}

/* First come the moments at which a field has just begun to hold an object, then the others after a
 * call, and now and then one inside a call. A spot that many processes visit, as in the loading
 * of an extension, waits a round for each further collection that it costs. */
static uint64_t round_for_dear_kind(const struct candidate *candidate)
{
    uint64_t round = candidate->round + candidate->count->repeats;
    if (candidate->count->rank != 0)
        return candidate->count->rank - 1;
    return JOURNAL_LAST_RANK - 1 +
           (candidate->count->spot->site->is_after_call ? round : AFTER_CALL_ROUNDS * (round + 1));
}

/* Within a round, the files of the code under test take turns. */
static const struct spot_count **merge_rounds(struct candidate *candidates, size_t count,
                                              bool prefers_after_calls)
{
    for (struct candidate *each = candidates; each < candidates + count; each++) {
        const struct known_site *site = each->count->spot->site;
        const struct code *code = site_anchor(site).code;
        uint64_t round = prefers_after_calls ? round_for_dear_kind(each) : each->round;
        each->lot = (uint64_t)!each->is_under_test << 63 | round;
        each->group = hash_string(each->lot, code != NULL ? code->name : "");
        each->round = 0;
    }
    deal_rounds(candidates, count);
    for (size_t i = 0; i < count; i++)
        candidates[i].group = candidates[i].lot;
    qsort(candidates, count, sizeof *candidates, compare);

    const struct spot_count **order = allocate(count + 1, sizeof(struct spot_count *));
    for (size_t i = 0; i < count; i++)
        order[i] = candidates[i].count;
    return order;
}

void order_spots(const struct search *search, const struct target *target,
                 struct spot_order orders[2])
{
    enum focus_rank focus = search->verdict->focus;
    struct candidate *candidates = allocate(target->spot_count + 1, sizeof *candidates);
    for (int prefers_after_calls = 0; prefers_after_calls < 2; prefers_after_calls++) {
        size_t count = 0, under_test = 0;
        spots_mark(search->left_out);
        for (size_t i = 0; i < target->spot_count; i++) {
            const struct spot *spot = target->spots[i].spot;
            bool is_wanted = site_is_under_test(spot->site, focus) ||
                             (focus == FOCUS_RUNTIME && spot->site->is_in_own_script);
            if (spot->test != NULL && spot_is_marked(&spot->test->itself))
                continue;
            candidates[count++] =
                (struct candidate){&target->spots[i], is_wanted, .position = (uint32_t)i};
            under_test += is_wanted;
        }
        deal_within_places(candidates, count);
        orders[prefers_after_calls] =
            (struct spot_order){merge_rounds(candidates, count, prefers_after_calls), count,
                                under_test > 0 ? under_test : count};
    }
    free(candidates);
}
