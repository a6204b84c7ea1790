#include "cli/hunt/search/inquiry.h"

static bool same_function(const struct code_frame *one, const struct code_frame *other)
{
    if (one == NULL || other == NULL || one->module == NULL || other->module == NULL ||
        strcmp(basename(one->module), basename(other->module)) != 0)
        return false;
    if (one->function == NULL || other->function == NULL)
        return one->address == other->address;
    return strcmp(one->function, other->function) == 0;
}

bool same_suspect(const struct diagnosis *one, const struct diagnosis *other)
{
    return same_function(first_suspect(one), first_suspect(other));
}

static bool same_or_both_null(const char *one, const char *other)
{
    return one == other || same_text(one, other);
}

/* For these classes one fix covers a field, however many functions store to it. */
static bool is_fault_of_field(const struct diagnosis *diagnosis)
{
    static const char *const classes[] = {"missing-mark", "moved-reference", "unregistered-global",
                                          "unpreserved-static"};
    for (size_t i = 0; diagnosis != NULL && i < COUNT_OF(classes); i++)
        if (same_text(diagnosis->class_name, classes[i]))
            return diagnosis->holder.field != NULL;
    return false;
}

static bool same_field(const struct diagnosis *one, const struct diagnosis *other)
{
    return is_fault_of_field(one) && is_fault_of_field(other) &&
           same_or_both_null(one->holder.type, other->holder.type) &&
           same_or_both_null(one->holder.structure, other->holder.structure) &&
           same_text(one->holder.field, other->holder.field);
}

/* In a VM with a callback every site may lie in one allocator, so its caller must agree too. */
static bool same_bug(const struct finding *one, const struct finding *other)
{
    const struct diagnosis *a = one->diagnosis, *b = other->diagnosis;
    if (!same_suspect(a, b))
        return same_field(a, b);
    return strcmp(one->collector, "callback") != 0 || a->is_proof || a->suspect_count < 2 ||
           b->suspect_count < 2 || same_function(&a->suspects[1], &b->suspects[1]);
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

static bool has_place(struct spot_list spots, const struct known_test *test, uint64_t place)
{
    for (size_t i = 0; i < spots.count; i++)
        if (spots.items[i]->test == test && spots.items[i]->site != NULL &&
            site_place_key(spots.items[i]->site) == place)
            return true;
    return false;
}

/* Whether a test has failed as a finding's did, after collections at all of its native places. */
static bool resembles(const struct finding *failed, const struct finding *earlier)
{
    struct spot_list known = earlier->schedule.spots;
    if (failed->failure.evidence != earlier->failure.evidence ||
        failed->schedule.kind != earlier->schedule.kind || distinct_sites(known) == 0)
        return false;
    for (size_t i = 0; i < known.count; i++)
        if (known.items[i]->site != NULL && !has_place(failed->schedule.spots, failed->failure.test,
                                                       site_place_key(known.items[i]->site)))
            return false;
    return true;
}

bool joins_dear_finding(struct inquiry *inquiry)
{
    const struct verdict *verdict = inquiry->search->verdict;
    const struct finding *failed = &inquiry->finding;
    if (failed->failure.test == NULL || failed->failure.evidence == EVIDENCE_PROOF)
        return false;
    for (struct finding *earlier = verdict->findings;
         earlier < verdict->findings + verdict->finding_count; earlier++)
        if (earlier->reduction_us >= DEAR_REDUCTION_US && resembles(failed, earlier)) {
            leave_out(inquiry->search, failed->failure.test);
            earlier->tests_left_out++;
            return true;
        }
    return false;
}

bool joins_many_duplicates(struct search *search, size_t duplicates_before,
                           const struct failure *failure)
{
    if (search->duplicates - duplicates_before < DUPLICATES_PER_RUN || failure->test == NULL ||
        failure->evidence >= EVIDENCE_CRASH)
        return false;
    leave_out(search, failure->test);
    search->verdict->findings[search->latest_duplicated].tests_left_out++;
    return true;
}

bool join_earlier_finding(struct inquiry *inquiry, bool took_runs)
{
    struct search *search = inquiry->search;
    struct verdict *verdict = search->verdict;
    struct known_test *test = inquiry->finding.failure.test;
    size_t place = 0;
    while (place < verdict->finding_count &&
           !same_bug(&verdict->findings[place], &inquiry->finding))
        place++;
    if (place == verdict->finding_count)
        return false;

    struct finding *earlier = &verdict->findings[place];
    if (test != NULL)
        APPEND(earlier->other_tests.items, earlier->other_tests.count, &test->itself);
    leave_out(search, test);
    search->latest_duplicated = place;
    if (took_runs && earlier->other_tests.count >= DUPLICATES_LIMIT)
        earlier->tests_left_out += leave_out_tests_like(search, inquiry->finding.schedule.spots);
    if (took_runs && ++search->duplicates >= DUPLICATES_PER_FINDING * search->options->max_findings)
        search->is_stopped = verdict->reached_limit = true;
    return true;
}
