#include "cli/hunt/search/coverage.h"

#include "cli/base/memory.h"
#include "cli/read/unseen.h"
#include "cli/read/unstressed.h"

#include <stdlib.h>
#include <string.h>

/* Far more than a verdict shows, and few enough to search one by one. */
enum { NAMES_LIMIT = 1000 };

static bool has(struct names names, const char *name)
{
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) == 0)
            return true;
    return false;
}

static void add(struct names *names, const char *name)
{
    if (names->count < NAMES_LIMIT && !has(*names, name))
        APPEND(names->items, names->count, copy_of(name));
}

static void add_lost_process(struct names *notes, const struct process *process)
{
    char *note = formatted("%s died of a signal, or ran a program without the library, in a run "
                           "that passed",
                           process_name(process));
    add(notes, note);
    free(note);
}

static void add_notes(struct names *notes, const struct process *process)
{
    char *lines = copy_of(process->header.notes), *rest;
    for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *note = formatted("%s: %s", process_name(process), line);
        add(notes, note);
        free(note);
    }
    free(lines);
    if (process->header.records_lost > 0)
        add(notes, "a journal ran out of room, so some sites are unknown");
}

static void add_unseen(struct names *notes, const struct tree *tree,
                       const struct settings *settings)
{
    struct unseen_list unseen = unseen_in(tree, settings);
    for (size_t i = 0; i < unseen.count; i++)
        add(notes, unseen.items[i].reason);
    unseen_free(&unseen);
}

void coverage_add(struct coverage *coverage, const struct subject *subject,
                  const struct trial *trial)
{
    sites_join(&coverage->sites, trial->collected);
    coverage->collections += trial->collections;
    if (trial->collections > 0)
        coverage->kinds |= KIND_BIT(trial->schedule.kind);
    for (size_t i = 0; i < trial->collected.count; i++)
        if (is_extension(trial->collected.items[i]->module))
            add(&coverage->stressed_extensions, basename(trial->collected.items[i]->module->path));

    add_unseen(&coverage->notes, &trial->tree, &subject->settings);
    bool without_purges = purges_prove_nothing(&trial->tree, &subject->settings);
    for (size_t i = 0; i < trial->tree.count; i++) {
        const struct member *member = &trial->tree.members[i];
        const struct process *process = &member->process;
        if (stress_of(process, without_purges) > 0) {
            add(&coverage->programs, process_name(process));
            add(&coverage->collectors, process->header.collector);
            if (member->state == PROCESS_STOPPED_SHORT)
                add_lost_process(&coverage->notes, process);
        }
        add_notes(&coverage->notes, process);
        for (size_t k = 0; k < process->module_count; k++)
            if (is_extension(process->modules[k]))
                add(&coverage->extensions, basename(process->modules[k]->path));
    }
}

struct names unstressed_extensions(const struct coverage *coverage)
{
    struct names names = {0};
    for (size_t i = 0; i < coverage->extensions.count; i++)
        if (!has(coverage->stressed_extensions, coverage->extensions.items[i]))
            APPEND(names.items, names.count, coverage->extensions.items[i]);
    return names;
}
