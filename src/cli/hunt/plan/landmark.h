/* A site as a plan describes it: enough to find it again once a fix has changed its id. */
#ifndef GCSTRESS_CLI_HUNT_PLAN_LANDMARK_H
#define GCSTRESS_CLI_HUNT_PLAN_LANDMARK_H

#include "cli/hunt/exec/sites.h"

/* Any string may be NULL. They last until exit. */
struct landmark {
    uint64_t id;
    const char *script; /* "test.rb:14" */
    const char *source; /* the text of that line */
    const char *native; /* "dump_body (ext.c:88)" */
    const char *module, *function, *file;
    const char *build; /* differs once the module is rebuilt */
    bool in_extension;
};

struct landmark landmark_of(const struct known_site *site);

/* Whether it is more than an id. */
bool landmark_is_described(const struct landmark *landmark);

/* Adds to `found` the visited sites that stand for the landmarks in this build of the code, and
 * sets `reached` for each landmark that has one. */
void landmarks_find(const struct landmark *landmarks, size_t count, struct site_list visited,
                    struct site_list *found, bool *reached);

#endif
