#include "core/site.h"

#include "core/options.h"
#include "core/schedule.h"
#include "core/site_list.h"
#include "journal/modules.h"
#include "journal/writer.h"
#include "platform/lock.h"
#include "platform/map.h"
#include "platform/process.h"

#include <string.h>

enum { SCRIPT_LIMIT = 1024 };

static struct map listed;

static struct {
    struct lock lock;
    struct map by_id;   /* to a journal_site */
    struct map draws;   /* from an id to how many were made for it */
    struct map scripts; /* from a path's hash to a journal_ref */
} sites;

static void list_site(uint64_t id)
{
    map_put(&listed, id, true);
}

void sites_start(void)
{
    char unwanted[1];
    struct text error = TEXT_IN(unwanted);

    if (options.sites.text)
        site_list_read(options.sites.text, list_site, &error);
}

void sites_forked(void)
{
    sites = (__typeof__(sites)){0};
}

static journal_ref script_ref(const char *script)
{
    if (!script || !journal_on_disk)
        return 0;

    uint64_t hash = hash_string(0, script);
    journal_ref ref = (journal_ref)map_get(&sites.scripts, hash);
    if (ref != 0)
        return ref;

    /* The end of a long path says more than its start. */
    size_t length = strlen(script), kept = length < SCRIPT_LIMIT ? length : SCRIPT_LIMIT;
    struct journal_text *text = journal_add(sizeof *text + kept + 1);
    if (!text)
        return 0;
    memcpy(text->text, script + length - kept, kept);
    journal_commit(&text->record, JOURNAL_TEXT);
    ref = journal_ref_of(text);
    if (ref != 0)
        map_put(&sites.scripts, hash, ref);
    return ref;
}

/* `module` may be NULL. */
static uint64_t id_of(const struct place *place, const struct module *module)
{
    uint64_t id = hash_string(0, module ? module->name : "");
    struct module outer;

    id = hash_number(id, module ? (uintptr_t)place->native - module->bias : 0);
    id = hash_string(id, place->script ? path_name(place->script) : "");
    if (place->native_caller && module_at(place->native_caller, &outer))
        id = hash_number(id, (uintptr_t)place->native_caller - outer.bias);
    return hash_number(id, (uint64_t)(uint32_t)place->line << 1 | place->loading);
}

static struct journal_site *add_site(uint64_t id, const struct place *place,
                                     const struct module *module)
{
    journal_ref module_ref = module ? journal_module(module, 0) : 0;
    journal_ref script = script_ref(place->script);
    struct journal_site *site = journal_add(sizeof *site);

    if (!site || !map_put(&sites.by_id, id, (uintptr_t)site))
        return NULL;
    site->id = id;
    site->address = module ? (uintptr_t)place->native - module->bias : 0;
    site->module = module_ref;
    site->script = script;
    site->line = place->line > 0 ? (uint32_t)place->line : 0;
    site->flags = place->loading ? JOURNAL_SITE_LOADING : 0;
    site->first_visit_ns = process_time_ns();
    journal_commit(&site->record, JOURNAL_SITE);
    return site;
}

static bool loses_draw(uint64_t id)
{
    if (!schedule_draws_at_sites())
        return false;

    uint64_t draws = map_get(&sites.draws, id) + 1;
    map_put(&sites.draws, id, draws);
    return !schedule_draws(hash_number(id, draws));
}

static bool filters_admit(uint64_t id, uint64_t visit, bool loading)
{
    uint64_t first = options.per_site.number;

    return (first == 0 || visit <= first || (visit & (visit - 1)) == 0) &&
           (!loading || options.loading.number) && (!options.sites.text || map_get(&listed, id));
}

bool site_visit(const struct place *place, struct journal_site **site)
{
    *site = NULL;
    if (!sites_wanted())
        return true;

    struct module found;
    const struct module *module = place->native && module_at(place->native, &found) ? &found : NULL;
    uint64_t id = id_of(place, module);

    lock_take(&sites.lock);
    *site = (struct journal_site *)map_get(&sites.by_id, id);
    if (!*site)
        *site = add_site(id, place, module);

    bool is_visit = !loses_draw(id);
    uint64_t visit = *site ? (*site)->visits += is_visit : 1;
    lock_release(&sites.lock);
    return is_visit && filters_admit(id, visit, place->loading);
}
