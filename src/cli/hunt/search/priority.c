/* Each native place of the code under test comes once, then each once more, and so on. So any
 * first part of an order spreads over as much of that code as it can. */
#include "cli/hunt/search/internal.h"

#include "journal/reader.h"
#include "platform/map.h"

/* Candidates are sorted by these members in turn, from `group` on. */
struct candidate {
    const struct spot_count *count;
    bool is_under_test;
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

static void deal_rounds_by_place(struct candidate *candidates, size_t count)
{
    for (size_t i = 0; i < count; i++)
        candidates[i].group = site_place_key(candidates[i].count->spot->site);
    deal_rounds(candidates, count);
}

/* Within a place, each site comes once before any comes in a second test. The place's first visit
 * leads, since lazy initialisation happens there, and the rest are drawn by lot. */
static void deal_within_places(struct candidate *candidates, size_t count, uint64_t seed)
{
    deal_rounds_by_place(candidates, count);
    for (struct candidate *each = candidates; each < candidates + count; each++) {
        const struct spot *spot = each->count->spot;
        uint64_t name = hash_number(spot->site->id, spot->test != NULL ? spot->test->id : 0);
        each->lot = each->round == 0 ? 0 : hash_number(name, seed) | 1;
        each->group = spot->site->id;
        each->round = 0;
    }
    deal_rounds(candidates, count);
    deal_rounds_by_place(candidates, count);
}

/* Within a round, the files of the code under test take turns. */
static const struct spot_count **merge_rounds(struct candidate *candidates, size_t count,
                                              bool prefers_after_calls)
{
    for (struct candidate *each = candidates; each < candidates + count; each++) {
        const struct known_site *site = each->count->spot->site;
        const struct code *code = site_anchor(site).code;
        uint64_t round = each->round;
        if (prefers_after_calls)
            round = site->is_after_call ? 2 * round : 4 * round + 3;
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
        deal_within_places(candidates, count, search->options->seed);
        orders[prefers_after_calls] =
            (struct spot_order){merge_rounds(candidates, count, prefers_after_calls), count,
                                under_test > 0 ? under_test : count};
    }
    free(candidates);
}
