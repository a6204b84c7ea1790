/* The command that is hunted, with all that stays the same from run to run. */
#ifndef GCSTRESS_CLI_HUNT_EXEC_SUBJECT_H
#define GCSTRESS_CLI_HUNT_EXEC_SUBJECT_H

#include "cli/base/seconds.h"
#include "cli/hunt/exec/supervisor.h"
#include "cli/launch/settings.h"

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

enum { NUMBER_SIZE = 24 };

/* Settings, with room for the text of their numbers. It must not move once filled. */
struct scheduled_settings {
    struct settings settings;
    char per_site[NUMBER_SIZE], last_visit[NUMBER_SIZE], chance[NUMBER_SIZE], seed[NUMBER_SIZE];
};

/* What every hunt and replay starts from. */
#define HUNTING_SETTINGS .factor = "1", .per_site = "2", .loading = "off"

/* Makes the scratch folder, takes the input from a descriptor, and opens the catalog. */
void subject_open(struct subject *subject, int input_source);

/* All but the sites and the journal. */
void subject_settings(const struct subject *subject, const struct schedule *schedule,
                      struct scheduled_settings *filled);

/* Prepares a run that keeps its lists and its journals in `run_folder`. The caller frees the
 * environment with free_strings. */
struct launch subject_launch(const struct subject *subject, const struct schedule *schedule,
                             const char *run_folder);

#endif
