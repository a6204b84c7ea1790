/* The things that a hunt chooses among: native code, sites, tests, and spots.
 *
 * Each exists once and lasts until exit, so it can be compared by its address. */
#ifndef GCSTRESS_CLI_HUNT_MODEL_SITES_H
#define GCSTRESS_CLI_HUNT_MODEL_SITES_H

#include "cli/base/memory.h"
#include "cli/hunt/model/focus.h"
#include "journal/format.h"

#include <stddef.h>

/* A return address, as in the file of its code. */
struct native_place {
    const struct code *code; /* or NULL */
    uint64_t address;
};

struct known_site {
    uint64_t id, short_id;
    struct native_place native;
    struct native_place call; /* into an extension, which the site is inside of or follows */
    const char *script;       /* as the runtime names it, or NULL */
    const char *script_path;  /* absolute, if there is such a file; else NULL */
    unsigned line;
    bool is_after_call;
    bool is_in_own_script; /* the user wrote the script, and did not install it */
};

/* A site in one test. A schedule is a list of these. */
struct spot {
    const struct known_site *site; /* NULL: the test runs, but this adds no collection to it */
    struct known_test *test;       /* NULL: outside any test */
    uint64_t mark;                 /* private to spot lists */
};

struct known_test {
    uint64_t id;
    const char *name;
    bool is_suppressed;
    struct spot itself; /* with no site */
};

/* Owns its array. No spot is in it twice. */
struct spot_list {
    struct spot **items;
    size_t count;
};

/* The place by which a site belongs to an extension or a program, if it has one. */
struct native_place site_anchor(const struct known_site *site);

/* The same for all the sites at one native place, or just after one call. */
uint64_t site_place_key(const struct known_site *site);

bool site_is_under_test(const struct known_site *site, enum focus_rank focus);

/* Makes spot_is_marked true of these spots and of no others, until the next function of this
 * header that takes a list. */
void spots_mark(struct spot_list list);
bool spot_is_marked(const struct spot *spot);

/* Appends a spot and marks it, unless it is marked. */
void spots_add_unmarked(struct spot_list *list, struct spot *spot);

/* Appends those of `more` that the list lacks. */
void spots_join(struct spot_list *list, struct spot_list more);

/* These make new lists, in the order of the first. */
struct spot_list spots_copy(struct spot_list list);
struct spot_list spots_without(struct spot_list list, size_t from, size_t until);

/* How many sites the spots have, and how many values of site_place_key. */
size_t distinct_sites(struct spot_list list);
size_t distinct_places(struct spot_list list);

#endif
