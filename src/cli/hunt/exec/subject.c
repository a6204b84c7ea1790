#include "cli/hunt/exec/subject.h"

#include "cli/base/fail.h"
#include "cli/hunt/exec/catalog.h"
#include "cli/hunt/exec/halt.h"
#include "cli/launch/environment.h"
#include "cli/launch/scratch.h"
#include "cli/read/labels.h"
#include "core/test.h"
#include "journal/variables.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void subject_open(struct subject *subject, int input_source)
{
    const struct settings *settings = &subject->settings;
    char *inside = formatted("%s/.", subject->folder);
    if (subject->folder[0] == '\0' || access(inside, X_OK) != 0)
        fail("cannot run in the folder '%s': %m", subject->folder);
    free(inside);
    subject->scratch = scratch_folder();
    subject->input = input_from(input_source, subject->scratch);

    struct options chosen = settings_parsed(settings);
    const char *collector = collector_name(settings);
    catalog_open(subject->command, subject->folder, chosen.focus.text,
                 chosen.program.text != NULL || chosen.in.text != NULL ||
                     strcmp(collector, "heap") == 0 || strcmp(collector, "purge") == 0);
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
    if (schedule->collector != NULL)
        settings->collector = schedule->collector;
    if (schedule->per_site > 0)
        settings->per_site = spelled(filled->per_site, schedule->per_site, "");
    if (schedule->last_visit > 0)
        settings->last_visit = spelled(filled->last_visit, schedule->last_visit, "");
    if (schedule->percent > 0)
        settings->chance = spelled(filled->chance, schedule->percent, "%");
    if (schedule->seed > 0)
        settings->seed = spelled(filled->seed, schedule->seed, "");
    if (schedule->unpoisoned)
        settings->poison = "off";
    if (schedule->verifies_fully)
        settings->verify = "full";
    if (schedule->mode == RUN_IDLE)
        *settings =
            (struct settings){.factor = "0", .collector = "none", .allocator = settings->allocator};
}

/* A file of ids for the library to read. */
struct id_list {
    char *value; /* "@PATH" */
    FILE *file;
};

static struct id_list list_open(const char *run_folder, const char *name)
{
    struct id_list list = {.value = formatted("@%s/%s", run_folder, name)};
    if ((list.file = create_shared_file(list.value + 1)) == NULL)
        fail("cannot write %s: %m", list.value + 1);
    return list;
}

static void list_add(struct id_list *list, uint64_t id)
{
    fprintf(list->file, SITE_ID "\n", id);
}

static void list_close(struct id_list *list, char ***environment, const char *variable)
{
    if (ferror(list->file) || fclose(list->file) != 0)
        fail("cannot write %s: %m", list->value + 1);
    environment_set(environment, variable, list->value);
    free(list->value);
}

static void give_sites(char ***environment, const struct schedule *schedule, const char *run_folder)
{
    struct id_list list = list_open(run_folder, "sites");
    for (size_t i = 0; i < schedule->spots.count && schedule->mode != RUN_IDLE; i++) {
        const struct spot *spot = schedule->spots.items[i];
        uint64_t test = spot->test != NULL ? spot->test->id : NO_TEST;
        if (spot->site != NULL)
            list_add(&list, schedule->in_any_test ? spot->site->id
                                                  : site_in_test_id(spot->site->id, test));
    }
    list_close(&list, environment, "STRESS_SITES");
}

static void give_tests(char ***environment, const char *variable, const struct known_test *first,
                       struct spot_list spots, const char *run_folder)
{
    struct id_list list = list_open(run_folder, variable);
    if (first != NULL)
        list_add(&list, first->id);
    for (size_t i = 0; i < spots.count; i++)
        if (spots.items[i]->test != NULL && spots.items[i]->test != first)
            list_add(&list, spots.items[i]->test->id);
    list_close(&list, environment, variable);
}

static void give_spared(char ***environment, const struct schedule *schedule,
                        const char *run_folder)
{
    struct id_list list = list_open(run_folder, "spared");
    for (size_t i = 0; i < schedule->spared_count; i++)
        list_add(&list, hash_string(0, schedule->spared[i]));
    list_close(&list, environment, SPARED_VARIABLE);
}

static char **scheduled_environment(const struct subject *subject, const struct schedule *schedule,
                                    const char *run_folder)
{
    struct scheduled_settings filled;
    subject_settings(subject, schedule, &filled);
    filled.settings.journal = run_folder;
    filled.settings.summary = "never";
    if (!make_journal_folder(run_folder))
        fail("cannot make %s: %m", run_folder);

    char **environment = stressed_environment(&filled.settings);
    char *root = realpath(subject->folder, NULL), stall[NUMBER_SIZE];
    environment_set(&environment, HUNTING_VARIABLE, "1");
    environment_set(&environment, ROOT_VARIABLE, root);
    free(root);
    if (!schedule->everywhere || schedule->mode == RUN_IDLE)
        give_sites(&environment, schedule, run_folder);
    if (schedule->test != NULL)
        give_tests(&environment, ONLY_TESTS_VARIABLE, schedule->test, schedule->spots, run_folder);
    if (schedule->skipped.count > 0)
        give_tests(&environment, SKIP_TESTS_VARIABLE, NULL, schedule->skipped, run_folder);
    if (schedule->spared_count > 0)
        give_spared(&environment, schedule, run_folder);
    if (schedule->stall_ns > 0)
        environment_set(&environment, STALL_VARIABLE, spelled(stall, schedule->stall_ns, ""));
    environment_unpreload_if_musl(&environment, subject->command[0], subject->folder);
    return environment;
}

struct launch subject_launch(const struct subject *subject, const struct schedule *schedule,
                             const char *run_folder)
{
    char **environment = schedule->mode == RUN_PLAIN
                             ? plain_environment(subject->settings.allocator)
                             : scheduled_environment(subject, schedule, run_folder);
    for (size_t i = 0; i < subject->variable_count; i++)
        environment_set(&environment, subject->variables[i].name, subject->variables[i].value);
    for (size_t i = 0; i < schedule->variable_count; i++)
        environment_set(&environment, schedule->variables[i].name, schedule->variables[i].value);
    if (strcmp(subject->folder, ".") != 0)
        environment_set(&environment, "PWD", NULL);
    return (struct launch){subject->command, environment, subject->folder, subject->keeps_aslr,
                           .signal_mask = first_signal_mask()};
}
