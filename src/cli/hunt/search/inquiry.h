/* An inquiry follows up one failure. These files share it:
 *
 *     follow_up.c   opens an inquiry, and enters its outcome in the verdict
 *     inquiry.c     from a failure to a finding, or to an innocent explanation
 *     isolate.c     the cheapest run in which the failure comes again
 *     duplicates.c  failures that an earlier finding accounts for
 *     strategies.c  the ways to a small and steady plan
 *     reduce.c      delta debugging
 *     confirm.c     runs without stress, controls, and ruling out luck */
#ifndef GCSTRESS_CLI_HUNT_SEARCH_INQUIRY_H
#define GCSTRESS_CLI_HUNT_SEARCH_INQUIRY_H

#include "cli/hunt/search/internal.h"
#include "cli/hunt/search/statistics.h"

struct inquiry {
    struct search *search;
    struct target target; /* with no spots */
    struct finding finding;
    struct schedule found_by;  /* borrows its lists */
    struct schedule reruns[3]; /* ways to run it again, the cheapest first; they own their spots */
    size_t rerun_count;
    struct baseline *baseline;
    const struct diagnosis *early_proof; /* that was made before the reduction, or NULL */
    uint64_t collections, collection_ns; /* of the run that failed */
    uint64_t spent_before_us;            /* by the search, when this began */
    unsigned direct_runs_before;
};

/* What has become of a failure so far. */
enum outcome {
    STANDS,
    BY_CHANCE,
    IN_DOUBT,
    EXPLAINED, /* it is no bug */
    ACCEPTED,  /* it is a bug, but one that is suppressed or found already */
};

/* Whether the failure is a proof, or has been given one before its reduction. */
static inline bool is_proved(const struct inquiry *inquiry)
{
    return inquiry->finding.failure.evidence == EVIDENCE_PROOF || inquiry->early_proof != NULL;
}

static inline bool has_run_directly(const struct inquiry *inquiry)
{
    return inquiry->search->direct_runs > inquiry->direct_runs_before;
}

/* inquiry.c */

enum outcome inquire(struct inquiry *inquiry, const struct observation *observation);

/* Gives the finding its diagnosis, unless it has that. */
void diagnose(struct inquiry *inquiry);

/* Keeps later runs from showing the same bug again. */
void avoid(struct inquiry *inquiry);

/* costs.c */

uint64_t cost_of_inquiry(const struct inquiry *inquiry);

/* How many more runs like the latest the allowance pays for. */
uint64_t runs_affordable(const struct inquiry *inquiry);

/* Whether the allowance pays for a run that is not strictly needed, and still for those that are.
 */
bool may_run_again(const struct inquiry *inquiry);

/* Whether the allowance would not even pay for a diagnosis and a confirmation. */
bool is_dear_to_confirm(const struct inquiry *inquiry);

/* What the findings so far have left of their allowances. A debt is negative. */
int64_t allowance_left(const struct search *search);

/* Takes what a finding or a duplicate has cost from the allowances. */
void charge_failure(struct search *search, const struct failure *failure, uint64_t inquiry_us,
                    uint64_t run_us);

/* isolate.c */

/* Runs the finding's test by itself, without stress. */
bool passes_alone(struct inquiry *inquiry);

/* Fills in the reruns from the run that failed. */
void plan_reruns(struct inquiry *inquiry, const struct observation *observation);

/* Whether some failure comes twice. The finding then becomes that one, in its cheapest rerun. */
bool recurs(struct inquiry *inquiry);

/* duplicates.c */

/* Failures with the same first suspect or the same faulty field are one finding. If this one
 * belongs to an earlier finding, adds its test there. */
bool join_earlier_finding(struct inquiry *inquiry);

/* Once the allowances cannot pay for an inquiry, leaves out a failure that is likely a duplicate.
 */
bool leave_out_likely_duplicate(struct inquiry *inquiry);

/* strategies.c */

/* Removes the spots that the failure does not need. */
void minimise(struct inquiry *inquiry);

/* For a failure that does not come every time. Returns whether the finding is then confirmed. */
bool make_steady(struct inquiry *inquiry, struct schedule unreduced, bool is_confirmed);

/* Learns whether a major collection at the same spots fails too, which decides the advice. */
void try_major(struct inquiry *inquiry);

/* reduce.c */

/* Failure is not monotonic in the set of spots, so nothing is inferred. A finding only ever takes
 * a schedule that was seen to fail in its way. Of spots that would do, the earliest stay. */
struct reducer {
    struct inquiry *inquiry;
    struct finding *finding;
    double rate;           /* at which a schedule that holds the cause is expected to fail */
    unsigned streak;       /* if not 0, a schedule must instead fail this many times in a row */
    struct finding *other; /* if not NULL, takes the smallest failure that ended in another way */
    unsigned tries, adopted;
    bool is_needed; /* it runs whatever is left of the allowance */
    bool was_cut;   /* some schedule was not judged, for lack of allowance */
};

/* Adopts a schedule if it fails as the finding does. */
bool reduce_to(struct reducer *reducer, struct schedule schedule);

/* The same for the finding's schedule at other spots, which it frees. */
bool reduce_to_spots(struct reducer *reducer, struct spot_list spots);

/* Keeps the earlier half of the spots if that will do, or else the later. */
void reduce_by_half(struct reducer *reducer);

/* Removes spots until no single one can go. */
void reduce(struct reducer *reducer);

/* confirm.c */

/* Runs the finding's tests without stress until there are this many such runs in all. */
void run_baseline(struct inquiry *inquiry, unsigned runs);

/* How often those runs ended as the finding does. */
struct tally plain_tally(const struct inquiry *inquiry);

/* Whether the failing schedule fails more often than a command that is flaky by itself. */
bool outweighs_chance(struct inquiry *inquiry);

/* Whether it also fails with everything but the suspected cause: the same time spent without
 * collecting or, if it takes no collection, the library without its poison. */
bool fails_in_control(struct inquiry *inquiry);

/* Whether a confirmed failure comes clearly more often than in that control. A deadline that is
 * only just missed fails now and then in both. */
bool outdoes_control(struct inquiry *inquiry);

/* Whether a hunt that stopped now could report it. `may_run` allows the runs that make it so. */
bool is_likely(struct inquiry *inquiry, bool may_run);

/* Starts the tally afresh, since the runs that chose a schedule flatter it, and runs with and
 * without stress until luck is ruled out or the case is lost. Halted, it gives false. */
bool confirm(struct inquiry *inquiry);

#endif
