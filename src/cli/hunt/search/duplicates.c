#include "cli/hunt/search/inquiry.h"

bool same_suspect(const struct diagnosis *one, const struct diagnosis *other)
{
    const struct code_frame *a = first_suspect(one), *b = first_suspect(other);
    if (a == NULL || b == NULL || a->module == NULL || b->module == NULL ||
        strcmp(basename(a->module), basename(b->module)) != 0)
        return false;
    if (a->function == NULL || b->function == NULL)
        return a->address == b->address;
    return strcmp(a->function, b->function) == 0;
}

static void leave_out_visitors(struct search *search, const struct target *target, uint64_t place)
{
    for (size_t i = 0; i < target->spot_count; i++) {
        const struct spot *spot = target->spots[i].spot;
        if (spot->test != NULL && site_place_key(spot->site) == place)
            spots_add_unmarked(&search->left_out, &spot->test->itself);
    }
}

/* The other tests that pass through a failure's native places would only show its bug again. */
static size_t leave_out_tests_like(struct search *search, struct spot_list spots)
{
    size_t before = search->left_out.count;
    spots_mark(search->left_out);
    for (size_t i = 0; i < spots.count && i < FEW_SITES; i++)
        for (size_t k = 0; k < search->target_count && spots.items[i]->site != NULL; k++)
            leave_out_visitors(search, &search->targets[k], site_place_key(spots.items[i]->site));
    return search->left_out.count - before;
}

bool join_earlier_finding(struct inquiry *inquiry, bool took_runs)
{
    struct search *search = inquiry->search;
    struct verdict *verdict = search->verdict;
    struct known_test *test = inquiry->finding.failure.test;
    size_t place = 0;
    while (place < verdict->finding_count &&
           !same_suspect(verdict->findings[place].diagnosis, inquiry->finding.diagnosis))
        place++;
    if (place == verdict->finding_count)
        return false;

    struct finding *earlier = &verdict->findings[place];
    if (test != NULL)
        APPEND(earlier->other_tests.items, earlier->other_tests.count, &test->itself);
    leave_out(search, test);
    if (took_runs && earlier->other_tests.count >= DUPLICATES_LIMIT)
        earlier->tests_left_out += leave_out_tests_like(search, inquiry->finding.schedule.spots);
    if (took_runs && ++search->duplicates >= DUPLICATES_PER_FINDING * search->options->max_findings)
        search->is_stopped = verdict->reached_limit = true;
    return true;
}
