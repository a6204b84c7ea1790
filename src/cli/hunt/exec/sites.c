#include "cli/hunt/exec/sites.h"

#include "cli/base/memory.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct sighting {
    struct known_site *site;
    const struct journal_site *record;
    size_t order;
};

struct script_file {
    char *joined; /* to the folder of its process */
    char *real;
};

static void *sites, *script_files;
static const struct journal_module **modules;
static size_t module_count;
static uint64_t last_mark;

static int by_id(const void *one, const void *other)
{
    return order_of(((const struct known_site *)one)->id, ((const struct known_site *)other)->id);
}

struct known_site *site_with_id(uint64_t id)
{
    struct known_site key = {.id = id};
    struct known_site **slot = checked(tsearch(&key, &sites, by_id));
    if (*slot == &key)
        *slot = memcpy(allocate(1, sizeof key), &key, sizeof key);
    return *slot;
}

const struct journal_module *known_module(const struct journal_module *module)
{
    if (module == NULL)
        return NULL;
    for (size_t i = 0; i < module_count; i++)
        if (modules[i]->flags == module->flags && strcmp(modules[i]->path, module->path) == 0)
            return modules[i];
    size_t size = sizeof *module + strlen(module->path) + 1;
    APPEND(modules, module_count, memcpy(allocate(1, size), module, size));
    return modules[module_count - 1];
}

static int by_joined(const void *one, const void *other)
{
    return strcmp(((const struct script_file *)one)->joined,
                  ((const struct script_file *)other)->joined);
}

static const char *real_script(const char *folder, const char *script)
{
    struct script_file key = {.joined = formatted("%s/%s", script[0] == '/' ? "" : folder, script)};
    struct script_file **slot = checked(tsearch(&key, &script_files, by_joined));
    if (*slot == &key) {
        key.real = realpath(key.joined, NULL);
        *slot = memcpy(allocate(1, sizeof key), &key, sizeof key);
    } else {
        free(key.joined);
    }
    return (*slot)->real;
}

static bool is_argument(const struct process *process, const char *script)
{
    for (size_t i = 1; i < process->argument_count; i++)
        if (strcmp(basename(process->arguments[i]), basename(script)) == 0)
            return true;
    return false;
}

static struct known_site *learn(const struct process *process, const struct site *seen)
{
    struct known_site *site = site_with_id(seen->record->id);
    if (seen->record->visits > site->visits)
        site->visits = seen->record->visits;
    if (site->collector != NULL)
        return site;

    site->collector = copy_of(process->header.collector);
    site->module = known_module(seen->module);
    site->address = seen->record->address;
    site->line = seen->record->line;
    if (seen->script != NULL) {
        site->script = copy_of(seen->script);
        site->script_path = real_script(process->folder, seen->script);
        site->is_argument = is_argument(process, seen->script);
    }
    return site;
}

static int by_first_visit(const void *one, const void *other)
{
    const struct sighting *a = one, *b = other;
    int order = order_of(a->record->first_visit_ns, b->record->first_visit_ns);
    return order != 0 ? order : order_of(a->order, b->order);
}

static void add_unmarked(struct site_list *list, struct known_site *site)
{
    if (site->mark != last_mark)
        APPEND(list->items, list->count, site);
    site->mark = last_mark;
}

static void mark_all(struct site_list list)
{
    last_mark++;
    for (size_t i = 0; i < list.count; i++)
        list.items[i]->mark = last_mark;
}

void sites_learn(const struct tree *tree, bool without_purges, struct site_list *visited,
                 struct site_list *collected)
{
    struct sighting *sightings = NULL;
    size_t count = 0;
    for (size_t i = 0; i < tree->count; i++) {
        const struct process *process = &tree->members[i].process;
        if (without_purges && strcmp(process->header.collector, "purge") == 0)
            continue;
        for (const struct site *seen = process->sites; seen < process->sites + process->site_count;
             seen++)
            APPEND(sightings, count, (struct sighting){learn(process, seen), seen->record, count});
    }
    if (count > 0)
        qsort(sightings, count, sizeof *sightings, by_first_visit);

    mark_all(*visited = (struct site_list){0});
    for (size_t i = 0; i < count; i++)
        if ((sightings[i].record->flags & JOURNAL_SITE_LOADING) == 0 ||
            sightings[i].record->collections > 0)
            add_unmarked(visited, sightings[i].site);
    for (size_t i = 0; i < visited->count; i++)
        visited->items[i]->is_visited = true;
    mark_all(*collected = (struct site_list){0});
    for (size_t i = 0; i < count; i++)
        if (sightings[i].record->collections > 0)
            add_unmarked(collected, sightings[i].site);
    free(sightings);
}

struct site_list sites_without(struct site_list list, size_t from, size_t until)
{
    struct site_list rest = {0};
    for (size_t i = 0; i < list.count; i++)
        if (i < from || i >= until)
            APPEND(rest.items, rest.count, list.items[i]);
    return rest;
}

struct site_list sites_copy(struct site_list list)
{
    return sites_without(list, 0, 0);
}

struct site_list sites_where(struct site_list list, bool (*holds)(const struct known_site *))
{
    struct site_list chosen = {0};
    for (size_t i = 0; i < list.count; i++)
        if (holds(list.items[i]))
            APPEND(chosen.items, chosen.count, list.items[i]);
    return chosen;
}

static bool is_marked(const struct known_site *site)
{
    return site->mark == last_mark;
}

struct site_list sites_also_in(struct site_list list, struct site_list other)
{
    mark_all(other);
    return sites_where(list, is_marked);
}

void sites_join(struct site_list *list, struct site_list more)
{
    mark_all(*list);
    for (size_t i = 0; i < more.count; i++)
        add_unmarked(list, more.items[i]);
}
