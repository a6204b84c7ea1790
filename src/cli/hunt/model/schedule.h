/* A schedule: everything that differs from one run of the command to the next. */
#ifndef GCSTRESS_CLI_HUNT_MODEL_SCHEDULE_H
#define GCSTRESS_CLI_HUNT_MODEL_SCHEDULE_H

#include "cli/hunt/model/runtimes.h"
#include "cli/hunt/model/sites.h"

enum run_mode {
    RUN_STRESSED,
    RUN_SURVEY, /* stressed at no spot, for the first time with its collector */
    RUN_PLAIN,  /* without the library */
    RUN_IDLE,   /* the library only reports the tests */
};

/* It owns none of its lists. A number that is 0 leaves the user's option as it is. */
struct schedule {
    enum run_mode mode;
    enum kind kind;
    const char *collector; /* or NULL for the user's option */
    const char **spared;   /* the paths of programs to leave alone */
    size_t spared_count;

    struct spot_list spots;
    uint64_t per_site, last_visit, seed;
    unsigned percent; /* of the visits that count */
    bool everywhere;  /* else only at `spots`, which may be none */
    bool in_any_test; /* a spot stands for its site in every test */
    bool unpoisoned, verifies_fully;

    struct known_test *test;  /* if not NULL, only this one runs, and those of the spots */
    struct spot_list skipped; /* tests that do not run */
    bool skips_idle_tests;    /* of a pass: the search adds the tests with no spot to `skipped` */

    uint64_t stall_ns; /* to spend in place of each collection */
    uint64_t stalls;   /* about how many of those there will be */
    const struct variable *variables;
    size_t variable_count;
};

/* "minor", "major at 25% of points, seed 2" and the like. The caller frees it. */
char *schedule_label(const struct schedule *schedule);

/* The collections at a spot: its first `per_site` visits, and then the visits 2^k. */
uint64_t collections_in(uint64_t visits, uint64_t per_site);

#endif
