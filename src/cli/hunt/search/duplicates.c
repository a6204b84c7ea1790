#include "cli/hunt/search/inquiry.h"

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

/* The places of a larger plan say little of its bug. */
static bool has_telling_places(struct spot_list spots)
{
    size_t count = distinct_places(spots);
    return count > 0 && count <= FEW_SITES;
}

/* The other tests that pass through a failure's native places would only show its bug again. */
static size_t leave_out_tests_like(struct search *search, struct spot_list spots)
{
    size_t before = search->left_out.count;
    if (!has_telling_places(spots))
        return 0;

    spots_mark(search->left_out);
    for (size_t i = 0; i < spots.count; i++)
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

/* Two proofs are surely of two bugs if they differ in their class, or name two fields. */
static bool may_prove_same(const struct diagnosis *proof, const struct finding *earlier)
{
    const struct diagnosis *known = earlier->diagnosis;
    return (same_text(proof->class_name, earlier->failure.diagnosis->class_name) ||
            same_text(proof->class_name, known->class_name)) &&
           !(is_fault_of_field(proof) && is_fault_of_field(known));
}

/* Whether a test has failed as a finding's did, after collections at all of its native places. A
 * proof whose plan has no such places has only its class to go by. */
static bool resembles(const struct finding *failed, const struct finding *earlier)
{
    struct spot_list known = earlier->schedule.spots;
    bool is_proof = failed->failure.evidence == EVIDENCE_PROOF;
    if (failed->failure.evidence != earlier->failure.evidence ||
        (is_proof && !may_prove_same(failed->diagnosis, earlier)))
        return false;
    if (!has_telling_places(known))
        return is_proof;
    if (failed->schedule.kind != earlier->schedule.kind)
        return false;
    for (size_t i = 0; i < known.count; i++)
        if (known.items[i]->site != NULL && !has_place(failed->schedule.spots, failed->failure.test,
                                                       site_place_key(known.items[i]->site)))
            return false;
    return true;
}

/* Once the allowances are spent, no more tests may run into the bug at the same native places. */
static void charge_duplicate(struct inquiry *inquiry, struct finding *earlier, uint64_t inquiry_us)
{
    struct search *search = inquiry->search;
    const struct finding *placed = inquiry_us > 0 ? &inquiry->finding : earlier;

    leave_out(search, inquiry->finding.failure.test);
    charge_failure(search, &inquiry->finding.failure, inquiry_us, earlier->run_us);
    if (allowance_left(search) <= 0)
        earlier->tests_left_out += leave_out_tests_like(search, placed->schedule.spots);
}

bool leave_out_likely_duplicate(struct inquiry *inquiry)
{
    struct search *search = inquiry->search;
    const struct verdict *verdict = search->verdict;
    const struct finding *failed = &inquiry->finding;
    int64_t left_us = allowance_left(search);
    /* One bug may give dozens of wrong results in a run, each at another place. */
    bool is_one_of_many =
        left_us <= 0 && failed->failure.test != NULL && failed->failure.evidence < EVIDENCE_CRASH;

    for (size_t i = 0; i < verdict->finding_count; i++) {
        struct finding *earlier = &verdict->findings[i];
        if ((is_one_of_many && i == search->duplicated) ||
            (left_us < (int64_t)earlier->inquiry_us && resembles(failed, earlier))) {
            earlier->tests_left_out += failed->failure.test != NULL;
            charge_duplicate(inquiry, earlier, 0);
            return true;
        }
    }
    return false;
}

bool join_earlier_finding(struct inquiry *inquiry)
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
    uint64_t cost_us = cost_of_inquiry(inquiry);
    if (test != NULL)
        APPEND(inquiry->finding.other_tests.items, inquiry->finding.other_tests.count,
               &test->itself);
    spots_join(&earlier->other_tests, inquiry->finding.other_tests);
    if (cost_us == 0) {
        charge_duplicate(inquiry, earlier, 0);
        return true;
    }
    charge_duplicate(inquiry, earlier, cost_us > LEAST_DUPLICATE_US ? cost_us : LEAST_DUPLICATE_US);
    search->duplicated = place;
    if (++search->duplicates >= DUPLICATES_PER_FINDING * search->options->max_findings)
        search->is_stopped = verdict->reached_limit = true;
    return true;
}
