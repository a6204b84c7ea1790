/* A site as a plan describes it: enough to find it again once a fix has changed its id. */
#ifndef GCSTRESS_CLI_HUNT_PLAN_LANDMARK_H
#define GCSTRESS_CLI_HUNT_PLAN_LANDMARK_H

#include "cli/hunt/model/observation.h"

/* Any string may be NULL. They last until exit. */
struct landmark {
    uint64_t id;
    struct known_test *test; /* NULL outside any test */
    const char *script;      /* "test.rb:14" */
    const char *source;      /* the text of that line */
    const char *native;      /* "dump_body (ext.c:88)" */
    const char *module, *function, *file;
    const char *build; /* differs once the module is rebuilt */
    bool in_extension;
    bool is_after_call; /* of the function, which is then no part of the id */
};

struct landmark landmark_of(const struct spot *spot);

/* Whether it is more than an id. */
bool landmark_is_described(const struct landmark *landmark);

/* Adds to `found` the spots of a run that stand for a landmark in this build of the code. Returns
 * whether there are any. */
bool landmark_find(const struct landmark *landmark, const struct observation *run, bool in_any_test,
                   struct spot_list *found);

#endif
