/* The command under test, with all that stays the same from run to run, and the schedule, which
 * is what differs. */
#ifndef GCSTRESS_CLI_HUNT_EXEC_SUBJECT_H
#define GCSTRESS_CLI_HUNT_EXEC_SUBJECT_H

#include "cli/hunt/exec/input.h"
#include "cli/hunt/exec/keeper.h"
#include "cli/hunt/exec/sites.h"
#include "cli/launch/settings.h"

struct variable {
    const char *name, *value;
};

struct subject {
    char **command;
    const char *folder; /* to run in */
    struct settings settings;
    struct variable *variables; /* set in every run; of two with one name, the later holds */
    size_t variable_count;
    bool keeps_aslr;
    struct input input;
    double time_limit; /* for a run, beyond its collections; or NEVER */
    size_t jobs;
    char *scratch; /* a temporary folder */
};

/* A field that is 0 leaves the subject's setting as it is. */
struct schedule {
    bool plain; /* without the library; the rest is then unused */
    enum kind kind;
    uint64_t per_site;
    unsigned percent; /* of the points that collect */
    uint64_t seed;
    bool unpoisoned;
    bool everywhere; /* else only at `sites`, which may be none */
    struct site_list sites;
};

enum { NUMBER_SIZE = 24 };

/* Settings, with room for the text of their numbers. It must not move once filled. */
struct scheduled_settings {
    struct settings settings;
    char per_site[NUMBER_SIZE], chance[NUMBER_SIZE], seed[NUMBER_SIZE];
};

/* What every hunt and replay starts from. */
#define HUNTING_SETTINGS                                                                           \
    {                                                                                              \
        .factor = "1", .per_site = "2", .loading = "off"                                           \
    }

/* Sets the scratch folder, and takes the input from a descriptor. */
void subject_open(struct subject *subject, int input_source);

/* The value that a run will see, or NULL. */
const char *subject_variable(const struct subject *subject, const char *name);

/* All but the sites and the journal. */
void subject_settings(const struct subject *subject, const struct schedule *schedule,
                      struct scheduled_settings *filled);

/* Prepares a run that keeps its site list and its journals in `run_folder`. The caller frees the
 * environment with free_strings. */
struct launch subject_launch(const struct subject *subject, const struct schedule *schedule,
                             const char *run_folder);

#endif
