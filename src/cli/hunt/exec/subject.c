#include "cli/hunt/exec/subject.h"

#include "cli/base/fail.h"
#include "cli/base/files.h"
#include "cli/hunt/exec/halt.h"
#include "cli/launch/environment.h"
#include "cli/read/labels.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* An empty list would mean every site, so each list holds an id that no site has. */
#define NO_SITE "ffffffffffffffff"

void subject_open(struct subject *subject, int input_source)
{
    char *inside = formatted("%s/.", subject->folder);
    if (subject->folder[0] == '\0' || access(inside, X_OK) != 0)
        fail("cannot run in the folder '%s': %m", subject->folder);
    free(inside);
    subject->scratch = temporary_folder();
    subject->input = input_from(input_source, subject->scratch);
}

const char *subject_variable(const struct subject *subject, const char *name)
{
    for (size_t i = subject->variable_count; i-- > 0;)
        if (strcmp(subject->variables[i].name, name) == 0)
            return subject->variables[i].value;
    return getenv(name);
}

static const char *spelled(char *room, uint64_t number, const char *unit)
{
    snprintf(room, NUMBER_SIZE, "%" PRIu64 "%s", number, unit);
    return room;
}

void subject_settings(const struct subject *subject, const struct schedule *schedule,
                      struct scheduled_settings *filled)
{
    struct settings *settings = &filled->settings;
    *settings = subject->settings;
    settings->kind = kind_names[schedule->kind];
    if (schedule->per_site > 0)
        settings->per_site = spelled(filled->per_site, schedule->per_site, "");
    if (schedule->percent > 0) {
        settings->chance = spelled(filled->chance, schedule->percent, "%");
        settings->seed = spelled(filled->seed, schedule->seed, "");
    }
    if (schedule->unpoisoned)
        settings->poison = "off";
}

static void write_sites(const char *path, struct site_list sites)
{
    FILE *file = fopen(path, "we");
    if (file == NULL)
        fail("cannot write %s: %m", path);
    fputs(NO_SITE "\n", file);
    for (size_t i = 0; i < sites.count; i++)
        fprintf(file, SITE_ID "\n", sites.items[i]->id);
    if (ferror(file) || fclose(file) != 0)
        fail("cannot write %s: %m", path);
}

static char **scheduled_environment(const struct subject *subject, const struct schedule *schedule,
                                    const char *run_folder)
{
    struct scheduled_settings filled;
    subject_settings(subject, schedule, &filled);
    if (!make_folders(run_folder))
        fail("cannot make %s: %m", run_folder);
    char *sites = formatted("@%s/sites", run_folder);
    if (!schedule->everywhere) {
        write_sites(sites + 1, schedule->sites);
        filled.settings.sites = sites;
    }
    filled.settings.journal = run_folder;
    filled.settings.summary = "never";
    char **environment = stressed_environment(&filled.settings);
    free(sites);
    return environment;
}

struct launch subject_launch(const struct subject *subject, const struct schedule *schedule,
                             const char *run_folder)
{
    char **environment = schedule->plain ? plain_environment(subject->settings.allocator)
                                         : scheduled_environment(subject, schedule, run_folder);
    for (size_t i = 0; i < subject->variable_count; i++)
        environment_set(&environment, subject->variables[i].name, subject->variables[i].value);
    if (strcmp(subject->folder, ".") != 0)
        environment_set(&environment, "PWD", NULL);
    return (struct launch){subject->command, environment, subject->folder, subject->keeps_aslr,
                           first_signal_mask()};
}
