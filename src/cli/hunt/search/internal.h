/* What the files of the search share. These find failures:
 *
 *     search.c      the order of the work, and the status
 *     survey.c      the runs that show the tests, the code under test, its collectors and its sites
 *     planner.c     which passes to make, within a fixed allowance
 *     priority.c    which spots deserve a collection first
 *     queue.c       the order of the passes, and their division among jobs and shards
 *     pass.c        one pass, run again for the tests that a crash kept from running
 *     costs.c       what runs cost, and what failures may spend
 *     coverage.c    what the passes stressed, and what they did not
 *
 * inquiry.h has those that follow a failure up. */
#ifndef GCSTRESS_CLI_HUNT_SEARCH_INTERNAL_H
#define GCSTRESS_CLI_HUNT_SEARCH_INTERNAL_H

#include "cli/hunt/search/constants.h"
#include "cli/hunt/search/search.h"

#include <stdlib.h>
#include <string.h>

/* How the command, or one test, fares without stress. */
struct baseline {
    struct ending *failures;
    unsigned failure_count, runs;
};

/* A collector that some code under test needs, and what the survey showed of it. */
struct target {
    struct schedule base; /* with the options that choose it */
    const char *collector;
    unsigned kinds;
    uint64_t live_objects;
    uint64_t run_cost_us; /* of one whole run of the command */
    struct spot_count *spots;
    size_t spot_count;
};

#define NO_FINDING SIZE_MAX

struct search {
    struct observer observer; /* counts the runs; it is first, so that it leads back here */
    struct observer *world;
    const struct search_options *options;
    struct progress progress;
    struct verdict *verdict;
    bool is_halted;     /* by the observer */
    bool is_stopped;    /* there is nothing more to hunt */
    unsigned full_runs; /* of the whole command, other than the passes */
    double survey_seconds;
    unsigned direct_runs;
    bool needs_wrapper; /* direct runs have left a failure unexplained, so there are no more */

    struct baseline baseline; /* of the whole command, without the library */
    struct spot_list tests;   /* that the survey saw, in order; none with no known runner */
    struct spot_list left_out;
    struct spot_list avoided;  /* outside any test; they would only show a known bug again */
    struct failure *dismissed; /* outside any test, and explained already */
    size_t dismissed_count, duplicates;
    size_t duplicated;   /* the finding with the current run's latest duplicate, or NO_FINDING */
    uint64_t spent_us;   /* on all runs, by the model */
    uint64_t latest_us;  /* on the latest run that had the library */
    uint64_t charged_us; /* on findings and their duplicates */

    struct target *targets;
    size_t target_count;
    struct spot_list collected;
    size_t processes_failed_in_survey;
    bool fails_anyway, has_lost_journals, is_idle_shard;
    const char *why_inconclusive, *why_in_doubt,
        *why_unstressed; /* the first reason of each sort, or NULL */
};

/* search.c */

static inline bool has_tests(const struct search *search)
{
    return search->tests.count > 0;
}

bool is_over(const struct search *search);
bool is_left_out(const struct search *search, const struct known_test *test);
void leave_out(struct search *search, struct known_test *test);

/* Leaves a test out, and lists it in the verdict. */
void set_aside(struct search *search, struct known_test *test, enum aside_reason why);

/* Keeps the first reason why the hunt cannot be clean. */
PRINTF_LIKE(2) void doubt_hunt(struct search *search, const char *format, ...);

/* survey.c */

/* Finds the tests, the code under test and the targets. False if the hunt cannot go on. */
bool survey(struct search *search);

/* costs.c */

/* Sets what some runs show of a target: its collector's kinds, its heap, and the cost of a run. */
void target_measure(struct target *target, const struct program_run *runs, size_t count);
uint64_t cost_of_run(const struct schedule *schedule, const struct observation *observation);

/* priority.c */

struct spot_order {
    const struct spot_count **items; /* owned */
    size_t count;
    size_t under_test; /* so many at the start belong to the code under test */
};

/* Orders a target's spots twice. The second order is for the dear kinds, and prefers the moments
 * just after calls: an object that only native code holds is lost or moved there. */
void order_spots(const struct search *search, const struct target *target,
                 struct spot_order orders[2]);

/* planner.c */

struct planned_pass {
    struct schedule schedule; /* owns its spots, and lists them even if it is `everywhere` */
    const struct target *target;
    bool is_required; /* the first of its kind; a hunt without it is not clean */
    uint64_t collections, cost_us;
};

struct pass_list {
    struct planned_pass *items;
    size_t count;
};

/* Appends the passes that a target gets with no budget. The planner keeps the list. */
struct planner *plan_passes(const struct search *search, const struct target *target,
                            struct pass_list *passes);

/* Appends one more. They never run out, and grow denser. */
void plan_further_pass(struct planner *planner);
void planner_free(struct planner *planner);

/* queue.c */

/* Plans and runs the passes of every target. Returns whether every kind has passed. */
bool run_queue(struct search *search);

/* pass.c */

/* Sees each run of a pass in which something passed. It may take over the observation's parts. */
typedef void learn_fn(struct search *search, struct observation *observation, void *data);

/* The schedule without what is left out by now. Release it with free_lists. */
struct schedule without_left_out(const struct search *search, const struct schedule *schedule);
void free_lists(struct schedule *schedule);

/* Takes over the first run of a schedule, follows up its failures, and makes the further runs that
 * it takes to get every test through. False if that could not be done. */
bool finish_pass(struct search *search, const struct schedule *schedule,
                 struct observation *observation, learn_fn *learn, void *data);

/* coverage.c */

void coverage_add(struct search *search, const struct target *target,
                  const struct observation *observation);

/* Lists the code under test that no collector can reach. */
void coverage_add_obstacles(struct search *search, const struct program_run *runs, size_t count);
void coverage_finish(struct search *search);

/* Why some code under test got no collection, or NULL. Before the passes are complete, only an
 * obstacle counts. */
const char *coverage_gap(const struct search *search, bool is_complete);

/* follow_up.c */

/* Makes a finding of a failure, sets its test aside, or leaves it in doubt. If a direct run showed
 * the failure, this may instead set `needs_wrapper`. */
void follow_up(struct search *search, const struct schedule *schedule,
               const struct observation *observation, const struct failure *failure);

/* confirm.c */

/* Runs the command without the library until it has made this many such runs in all. */
void run_plain(struct search *search, unsigned runs);

/* How many of the runs ended in this way. */
unsigned baseline_count(const struct baseline *baseline, struct ending ending);

/* Whether the command fails so often that stress could not be told from it. */
bool baseline_is_hopeless(const struct baseline *baseline);

#endif
