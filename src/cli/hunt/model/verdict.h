/* What a hunt has learnt: its findings, the tests that it set aside, and what it stressed.
 * The search fills this in as it goes, and the writers read nothing else of it. */
#ifndef GCSTRESS_CLI_HUNT_MODEL_VERDICT_H
#define GCSTRESS_CLI_HUNT_MODEL_VERDICT_H

#include "cli/base/memory.h"
#include "cli/hunt/model/observation.h"

/* One bug. It owns its schedule's two lists of spots, its failure and its output. */
struct finding {
    struct schedule schedule; /* `everywhere` only if no list of spots will do */
    const char *collector;    /* that the schedule stresses */
    struct failure failure;
    struct output output;
    struct tally tally, plain_tally;     /* under this very schedule, and without stress */
    size_t first_sites;                  /* before any reduction */
    bool is_reduced;                     /* nothing cut the reduction short */
    unsigned kinds_failed, kinds_passed; /* KIND_BITs, of those that were tried at its spots */
    const struct diagnosis *diagnosis;   /* the fullest, or NULL */
    bool is_diagnosed, is_suppressed;
    uint64_t run_us, inquiry_us;  /* what a run of its plan and its whole inquiry cost */
    struct spot_list other_tests; /* that failed by the same bug */
    size_t tests_left_out;        /* since they would likely meet the same bug */
    const char *plan;             /* its path, once it has been saved */
};

enum aside_reason {
    ASIDE_FAILS_ANYWAY,
    ASIDE_TIMING,
    ASIDE_MEASURES_MEMORY,
    ASIDE_COUNTS_COLLECTIONS,
    ASIDE_ENDS_STRESS,
    ASIDE_SUPPRESSED,
};

struct set_aside {
    const struct known_test *test; /* NULL for the command, or what it does outside its tests */
    enum aside_reason why;
};

/* What one file of the code under test got. */
struct code_coverage {
    const struct code *code;
    size_t places; /* in its native code, at which or just after which a collection ran */
    uint64_t collections;
    unsigned kinds;    /* KIND_BITs */
    bool was_visited;  /* some site belongs to it */
    bool has_requests; /* a process that loaded it requested memory */
};

struct pass {
    char *label;
    double seconds;
};

/* These are hunt's exit statuses. */
enum status {
    STATUS_CLEAN = 0,
    STATUS_FOUND = 1,
    STATUS_ERROR = 2,
    STATUS_FAILS_ANYWAY = 3,
    STATUS_INCONCLUSIVE = 4,
    STATUS_UNSTRESSED = 5,
};

/* Starts as all zero. */
struct verdict {
    const char *reason; /* for status 4 or 5, as a clause; also beside 1 or 3 if that holds too */
    enum status status;
    unsigned runs;

    struct finding *findings;
    size_t finding_count;
    struct finding *doubt; /* the first failure that was neither confirmed nor explained, or NULL */
    struct set_aside *set_aside;
    size_t set_aside_count;
    struct output explained_output; /* of a command with no tests that was set aside */

    struct tally plain;         /* how often the command fails without stress */
    struct ending plain_ending; /* of the latest run that did */
    struct output plain_output;
    bool passed_at_first;

    bool has_tests;     /* some test runner was recognised */
    bool reached_limit; /* the hunt stopped at --max-findings */
    enum focus_rank focus;
    struct code_coverage *code;
    size_t code_count;
    size_t test_count; /* that were hunted */
    size_t site_count;
    uint64_t collections;
    struct names collectors, notes;
    struct pass *passes;
    size_t pass_count;
};

/* What the passes will do. */
struct forecast {
    size_t tests, passes;
    uint64_t collections, collections_us;
    double run_seconds;
    size_t jobs;
};

/* How the search tells of its work before there is a verdict. */
struct progress {
    PRINTF_LIKE(1) void (*doing)(const char *format, ...);
    PRINTF_LIKE(1) void (*done)(const char *format, ...);
    void (*forecast)(const struct forecast *forecast);
};

/* Takes a copy of a failure, of its run's output, and of a schedule with the given spots. */
void finding_take(struct finding *finding, const struct schedule *schedule, struct spot_list spots,
                  const struct observation *observation, const struct failure *failure);

/* Leaves it all zero. */
void finding_free(struct finding *finding);

/* A diagnosis may prove what the failure only suggested. */
static inline enum evidence finding_evidence(const struct finding *finding)
{
    bool is_proved = finding->diagnosis != NULL && finding->diagnosis->is_proof;
    return is_proved ? EVIDENCE_PROOF : finding->failure.evidence;
}

/* The frame that is likeliest to need the fix, or NULL. */
const struct code_frame *first_suspect(const struct diagnosis *diagnosis);

bool same_function(const struct code_frame *one, const struct code_frame *other);
bool same_suspect(const struct diagnosis *one, const struct diagnosis *other);

#endif
