/* The plan: all that it takes to make a finding happen again, as a JSON file that people may edit.
 * docs/hunting.md gives the format. Later versions must still read format 1. */
#ifndef GCSTRESS_CLI_HUNT_PLAN_PLAN_H
#define GCSTRESS_CLI_HUNT_PLAN_PLAN_H

#include "cli/hunt/plan/landmark.h"
#include "cli/hunt/search/search.h"

#define PLAN_NAME "plan.json"
#define PLAN_INPUT_NAME "input"
#define PLAN_OUTPUT_NAME "output.txt"

enum {
    PLAN_FORMAT = 1,
    PLAN_LIMIT_MIB = 16,
    PLAN_DESCRIBED_SITES = 200, /* in a plan with more, a site is only its id */
};

/* The words of "how", by enum how. */
#define PLAN_HOW_WORDS                                                                             \
    {                                                                                              \
        [ENDED_BY_STATUS] = "status", [ENDED_BY_SIGNAL] = "signal", [ENDED_BY_HANG] = "hang"       \
    }

/* A plan as it was read. It lasts until exit. */
struct plan {
    struct subject subject; /* not yet open */
    enum kind kind;
    bool everywhere;       /* else only at the landmarks */
    const char *hunted_in; /* or NULL */
    char *input;           /* a file's path, or NULL */
    struct variable *load_paths;
    size_t load_path_count;
    struct landmark *landmarks;
    size_t landmark_count;
    struct ending ending; /* ENDED_UNKNOWN if the plan does not say: then any failure counts */
    struct tally tally, plain_tally;
};

/* Whether an option belongs in "options". The others are the plan's own members, or replay's. */
bool is_plan_option(const char *field);

/* Writes the plan of a search's finding into a folder, with its input and output beside it. */
void plan_write(const struct search *search, const char *folder);

/* Fails, naming the cause, on a plan that cannot be used. */
struct plan plan_read(const char *path);

#endif
