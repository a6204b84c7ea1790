/* What runs cost, and what the follow-up of failures may spend.
 *
 * Each finding brings one allowance. Its own inquiry draws on that first, its duplicates get what
 * is left, and a debt is paid by leaving out the last passes. */
#include "cli/hunt/search/inquiry.h"

/* The middle of the range of numbers that have the same leading bits. */
static uint64_t rounded(uint64_t number)
{
    uint64_t unit = 1;
    while (number / unit >> COUNT_BITS != 0)
        unit *= 2;
    return number - number % unit + unit / 2;
}

static uint64_t cost_without_collections(const struct program_run *runs, size_t count)
{
    uint64_t cost_ns = 0;
    for (const struct program_run *run = runs; run < runs + count; run++)
        cost_ns += run->allocations * allocation_cost(run->collector) + run->bytes * BYTE_COST_NS;
    return rounded(count * PROCESS_COST_US + cost_ns / 1000);
}

void target_measure(struct target *target, const struct program_run *runs, size_t count)
{
    uint64_t live_objects = 0;
    for (const struct program_run *run = runs; run < runs + count; run++) {
        if (!same_text(run->collector, target->collector))
            continue;
        /* A process that was told of a runtime and has none reports no kinds. */
        target->kinds |= run->kinds;
        if (run->live_objects > live_objects)
            live_objects = run->live_objects;
    }
    if (target->kinds == 0)
        target->kinds = KIND_BIT(KIND_MAJOR);
    target->live_objects = rounded(live_objects);
    target->run_cost_us = cost_without_collections(runs, count);
}

/* The dear checks take several times as long as a run, until their guard pages are used up. */
static uint64_t diagnosis_cost(uint64_t run_us)
{
    uint64_t guards_us = GUARDS_MULTIPLE * run_us;
    return DIAGNOSIS_MULTIPLE * run_us + (guards_us < GUARDS_US ? guards_us : GUARDS_US);
}

uint64_t cost_of_run(const struct schedule *schedule, const struct observation *observation)
{
    uint64_t cost_us = cost_without_collections(observation->programs, observation->program_count);
    for (size_t i = 0; i < observation->program_count; i++) {
        const struct program_run *run = &observation->programs[i];
        if (run->collections > 0)
            cost_us += run->collections *
                       collection_cost(run->collector, schedule->kind, rounded(run->live_objects));
    }
    return schedule->verifies_fully ? diagnosis_cost(cost_us) : cost_us;
}

static uint64_t allowance_of_finding(const struct search *search)
{
    return search->options->fills_budget ? BUDGET_FINDING_ALLOWANCE_US : FINDING_ALLOWANCE_US;
}

/* A command with no tests has one finding at most, which gets all that the passes have left. */
static uint64_t allowance_of(const struct inquiry *inquiry)
{
    const struct search *search = inquiry->search;
    if (has_tests(search))
        return allowance_of_finding(search);
    if (search->options->fills_budget)
        return UINT64_MAX;

    uint64_t run_us =
        search->target_count > 0 ? search->targets[0].run_cost_us : inquiry->target.run_cost_us;
    uint64_t passes_us = (FULL_RUNS - 1) * run_us + RUNS_ALLOWANCE_US + COLLECTIONS_ALLOWANCE_US;
    uint64_t left_us =
        passes_us > inquiry->spent_before_us ? passes_us - inquiry->spent_before_us : 0;
    return FINDING_ALLOWANCE_US + left_us;
}

uint64_t cost_of_inquiry(const struct inquiry *inquiry)
{
    return inquiry->search->spent_us - inquiry->spent_before_us;
}

static uint64_t cost_to_confirm(const struct finding *finding)
{
    return diagnosis_cost(finding->run_us) + RUNS_TO_CONFIRM * finding->run_us;
}

bool is_dear_to_confirm(const struct inquiry *inquiry)
{
    return cost_to_confirm(&inquiry->finding) > allowance_of(inquiry);
}

uint64_t runs_affordable(const struct inquiry *inquiry)
{
    uint64_t spent_us = cost_of_inquiry(inquiry), allowance_us = allowance_of(inquiry);
    return spent_us < allowance_us ? (allowance_us - spent_us) / (inquiry->search->latest_us + 1)
                                   : 0;
}

bool may_run_again(const struct inquiry *inquiry)
{
    const struct finding *finding = &inquiry->finding;
    uint64_t after_us = cost_of_inquiry(inquiry) + finding->run_us;
    uint64_t allowance_us = allowance_of(inquiry);

    if (finding->is_diagnosed || inquiry->early_proof != NULL)
        return after_us <= allowance_us;
    if (finding->failure.evidence == EVIDENCE_PROOF)
        return after_us + diagnosis_cost(finding->run_us) <= allowance_us;
    /* Any other failure must be confirmed whatever that costs. A smaller plan makes that cheaper
     * and is the only clue to the bug, so the reduction may always cost as much. */
    return after_us <= cost_to_confirm(finding) ||
           after_us + cost_to_confirm(finding) <= allowance_us;
}

int64_t allowance_left(const struct search *search)
{
    return (int64_t)(search->verdict->finding_count * allowance_of_finding(search)) -
           (int64_t)search->charged_us;
}

void charge_failure(struct search *search, const struct failure *failure, uint64_t inquiry_us,
                    uint64_t run_us)
{
    /* The tests behind a crash need a new process, which costs about a run of one test. */
    bool has_ended_process =
        failure->ending.how != ENDED_BY_ASSERTION && failure->ending.how != ENDED_BY_FAULT;
    search->charged_us += inquiry_us + (has_ended_process && failure->test != NULL ? run_us : 0);
}
