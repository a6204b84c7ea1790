/* The plan: all that it takes to make a finding happen again, as a JSON file that people may edit.
 * docs/formats.md gives the format. Later versions must still read format 1. */
#ifndef GCSTRESS_CLI_HUNT_PLAN_PLAN_H
#define GCSTRESS_CLI_HUNT_PLAN_PLAN_H

#include "cli/hunt/exec/subject.h"
#include "cli/hunt/model/verdict.h"
#include "cli/hunt/plan/landmark.h"

#define PLAN_NAME "plan.json"

enum {
    PLAN_FORMAT = 1,
    PLAN_LIMIT_MIB = 16,
    PLAN_DESCRIBED_SITES = 200, /* in a plan with more, a site is only its id */
};

/* The words of "how", by enum how. */
#define PLAN_HOW_WORDS                                                                             \
    {                                                                                              \
        [ENDED_BY_STATUS] = "status", [ENDED_BY_SIGNAL] = "signal", [ENDED_BY_HANG] = "hang",      \
        [ENDED_BY_ASSERTION] = "assertion", [ENDED_BY_FAULT] = "fault"                             \
    }

/* A program that failed. One with another name may stand for it if it has that source file. */
struct failed_code {
    const char *module;
    const char *file; /* or NULL */
};

/* A plan as it was read. It lasts until exit. */
struct plan {
    struct subject subject;   /* not yet open */
    struct schedule schedule; /* with the tests to run, and not yet with the landmarks */
    const char *hunted_in;    /* or NULL */
    char *input;              /* a file's path, or NULL */
    struct variable *load_paths;
    size_t load_path_count;
    struct landmark *landmarks;
    size_t landmark_count;

    struct ending ending;    /* ENDED_UNKNOWN if the plan does not say: then any failure counts */
    struct known_test *test; /* that failed, or NULL */
    struct failed_code *programs; /* any one of them will do */
    size_t program_count;
    struct tally tally, plain_tally;
};

/* write.c */

/* Whether an option belongs in "options". The others are the plan's own members, or replay's. */
bool is_plan_option(const char *field);

/* All but the members that name the files beside it. */
json_t *plan_json(const struct subject *subject, const struct finding *finding);

/* folder.c */

/* Saves the plan of each finding, and of a failure in doubt, with its input and its output, and
 * tells the finding where. They replace all that an earlier hunt left in the folder, and nothing
 * else. False, with errno set and the folder as it was, if they cannot all be written. */
bool plans_save(const struct subject *subject, struct verdict *verdict, const char *folder);

/* document.c */

/* Fails, naming the cause and its place, unless the file is JSON within PLAN_LIMIT_MIB, however an
 * editor saved it. */
json_t *document_read(const char *path);

/* read.c */

/* Fails, naming the cause, on a plan that cannot be used. */
struct plan plan_read(const char *path);

/* checkout.c */

/* Points each path that lay in the hunt's folder at the same file in this one, provided that all
 * of them are here. Then sets the load paths that the user has not. */
void plan_settle_here(struct plan *plan);

#endif
