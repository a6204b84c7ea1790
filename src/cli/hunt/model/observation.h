/* An observation is all that one run of the command showed, and an observer is whatever makes runs.
 *
 * The search learns of the world in no other way. It reads no clock and starts no process, so it
 * does the same on any machine, and can be tested against a simulated program. */
#ifndef GCSTRESS_CLI_HUNT_MODEL_OBSERVATION_H
#define GCSTRESS_CLI_HUNT_MODEL_OBSERVATION_H

#include "cli/hunt/model/failure.h"
#include "cli/hunt/model/schedule.h"

/* Any bytes, with a NUL after them. */
struct output {
    char *bytes;
    size_t length;
};

/* What one collector did at one spot. */
struct spot_count {
    struct spot *spot;
    const char *collector;
    uint32_t visits, collections;
    unsigned rank;    /* as in journal_visits */
    unsigned repeats; /* the further processes that visit it, once the search has merged them */
};

/* One program in one process. */
struct program_run {
    const struct code *program;
    const struct code **libraries; /* only those that have a rank; owned */
    size_t library_count;
    const char *collector;   /* NULL if it kept no journal */
    bool has_own_collector;  /* that is a runtime or a callback */
    unsigned other_runtimes; /* loaded beside it, as bits for collector_in_row */
    enum kind kind;
    unsigned kinds; /* the KIND_BITs that its collector has */
    uint64_t allocations, bytes, live_objects, collections;
};

/* Each once, in order of first sight. It owns its strings. */
struct names {
    char **items;
    size_t count;
};

struct observation {
    struct ending ending;     /* of the command; ENDED_UNKNOWN once the hunt has been halted */
    struct failure *failures; /* at most one for each test */
    size_t failure_count;
    bool is_direct; /* the test runner was started without the command's wrapper */

    struct spot_list tests;          /* that ran, in order */
    struct spot_list ending_stress;  /* those after which their process got no stress */
    struct spot_list behind_the_end; /* those that ran after such a test */
    struct spot_count *spots;        /* in order of first visit */
    size_t spot_count;
    struct program_run *programs; /* but for those that the schedule left alone */
    size_t program_count;

    size_t failed_processes;     /* that no runtime had started, whatever the command's status */
    const char *failed_process;  /* the name of the last of them */
    struct backtrace collection; /* where one began, if the schedule verifies fully */
    struct names notes;          /* what the library says that it left out */
    char *why_incomplete;        /* a clause, if a journal was lost or the like */
    char *why_unstressed;        /* a clause, if a run that was to collect did not */

    struct output output;
    uint64_t cost_us;       /* by the search's model, which fills it in */
    uint64_t collection_ns; /* the mean; only to be handed back as a stall */
    double seconds;         /* only to be shown */
};

struct observer {
    /* Makes a run for each schedule, perhaps several at once. */
    void (*observe)(struct observer *observer, const struct schedule *schedules,
                    struct observation *observations, size_t count);
    const char *why_halted; /* as in "the budget ended", once a run has been cut short */
    bool skips_wrapper;     /* the caller sets it for runs that should be direct, where they can */
    unsigned wrapper_runs;  /* of the command, made only so that direct runs could follow */
};

struct observation observe(struct observer *observer, const struct schedule *schedule);

/* Leaves it all zero. */
void observation_free(struct observation *observation);

static inline bool was_halted(const struct observation *observation)
{
    return observation->ending.how == ENDED_UNKNOWN;
}

/* NULL if that test did not fail. */
const struct failure *failure_in(const struct observation *observation,
                                 const struct known_test *test);

/* The failure that is the same as this one, or NULL. */
const struct failure *failure_like(const struct observation *observation,
                                   const struct failure *failure);

/* The spots at which it collected. The caller frees the list. */
struct spot_list collected_spots(const struct observation *observation);

uint64_t collections_of(const struct observation *observation);

/* Whether the program, or a library that it loaded, is under test. */
bool runs_code_under_test(const struct program_run *run, enum focus_rank focus);

void names_add(struct names *names, const char *name);

#endif
