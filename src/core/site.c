#include "core/site.h"

#include "core/patterns.h"
#include "core/schedule.h"
#include "core/script_folder.h"
#include "core/site_list.h"
#include "core/test.h"
#include "journal/modules.h"
#include "journal/variables.h"
#include "platform/lock.h"
#include "platform/map.h"
#include "platform/process.h"

#include <string.h>

enum { SCRIPT_LIMIT = 1024 };

static struct map listed;
static uint64_t stall_ns;
static bool filters_by_focus; /* not in a hunt, which lists the sites that it wants */

static struct {
    struct lock lock;
    struct map by_key;  /* from key_of to a journal_full_site */
    struct map by_id;   /* the same sites, since two paths may name one script */
    struct map scripts; /* from a path's hash to a journal_ref */
    struct map visits;  /* from a site_in_test_id to its journal_visits */
    struct map draws;   /* from a site_in_test_id to its count of --chance draws */
    struct journal_visits *next_entry, *end_of_block;
} sites;

/* A flag, since the loader's lock is held when it is set and must not be taken before ours. */
static atomic_bool keys_are_stale;

/* A return address as a module and an offset, which do not depend on where the module was
 * loaded. */
struct location {
    struct module module;
    uintptr_t address;
    bool is_known;
};

void sites_start(void)
{
    const char *stall = environment_value(process_environment(), STALL_VARIABLE);

    if (!sites_wanted())
        return;
    site_list_load(options.sites.text, &listed);
    script_folders_start();
    filters_by_focus =
        options.focus.text && !environment_value(process_environment(), HUNTING_VARIABLE);
    if (stall)
        parse_number(stall, strlen(stall), &stall_ns);
}

void sites_forked(void)
{
    sites = (__typeof__(sites)){0};
}

void sites_module_loaded(void)
{
    keys_are_stale = true;
}

static struct location locate(const void *address)
{
    struct location location = {0};

    location.is_known = address && module_at(address, &location.module);
    if (location.is_known)
        location.address = (uintptr_t)address - location.module.bias;
    return location;
}

static uint64_t hash_location(uint64_t hash, const struct location *location)
{
    return hash_number(hash_string(hash, location->is_known ? location->module.name : ""),
                       location->address);
}

/* The script's path as a string in the journal, which holds each path once. */
static journal_ref script_ref(const char *script)
{
    if (!script)
        return 0;

    uint64_t hash = hash_string(0, script);
    journal_ref ref = (journal_ref)map_get(&sites.scripts, hash);
    if (ref != 0)
        return ref;

    /* The end of a long path says more than its start. */
    size_t length = strlen(script), kept = length < SCRIPT_LIMIT ? length : SCRIPT_LIMIT;
    if ((ref = journal_text(script + length - kept, kept)) != 0)
        map_put(&sites.scripts, hash, ref);
    return ref;
}

/* Plans and users' lists hold short ids, so this formula must never change. */
static uint64_t short_id_of(const struct place *place, const struct location *native)
{
    uint64_t id = hash_location(0, native);
    struct module outer;

    id = hash_string(id, path_name(place->label    ? place->label
                                   : place->script ? place->script
                                                   : ""));
    if (place->native_caller && module_at(place->native_caller, &outer))
        id = hash_number(id, (uintptr_t)place->native_caller - outer.bias);
    return hash_number(id, (uint64_t)(uint32_t)place->line << 1 | place->loading);
}

static uint64_t with_call(uint64_t hash, const struct place *place, const struct location *call)
{
    return call->is_known ? hash_number(hash_location(hash, call), place->call_has_returned) : hash;
}

static bool is_in_focus(const struct location *location)
{
    const struct module *module = &location->module;

    return location->is_known &&
           patterns_match_file(options.focus.text, module->name, module->path);
}

static struct journal_full_site *add_site(uint64_t id, const struct place *place,
                                          const struct location *native,
                                          const struct location *call)
{
    struct journal_full_site filled = {
        .site = {.id = id,
                 .address = native->address,
                 .module = native->is_known ? journal_module(&native->module, 0) : 0,
                 .script = script_ref(place->script),
                 .line = place->line > 0 ? (uint32_t)place->line : 0,
                 .first_visit_ns = process_time_ns()},
        .short_id = short_id_of(place, native),
        .label = script_ref(place->label),
        .call_address = call->address,
        .call_module = call->is_known ? journal_module(&call->module, 0) : 0,
    };
    struct journal_full_site *site = journal_add(sizeof *site);

    if (!site || !map_put(&sites.by_id, id, (uintptr_t)site))
        return NULL;
    if (place->loading)
        filled.site.flags |= JOURNAL_SITE_LOADING;
    if (call->is_known && place->call_has_returned)
        filled.site.flags |= JOURNAL_SITE_AFTER_CALL;
    if (filters_by_focus && !is_in_focus(native) && !is_in_focus(call))
        filled.site.flags |= JOURNAL_SITE_UNFOCUSED;
    filled.site.record = site->site.record;
    *site = filled;
    journal_commit(&site->site.record, JOURNAL_SITE);
    return site;
}

/* Unlike an id, this is made of raw addresses and paths, so it needs no look at any module. */
static uint64_t key_of(const struct place *place)
{
    uint64_t key = (uint64_t)(uint32_t)place->line << 2 | (uint64_t)place->loading << 1 |
                   place->call_has_returned;

    key = hash_number(hash_number(0, key), (uintptr_t)place->native);
    key = hash_number(key, (uintptr_t)place->call);
    if (place->native_caller)
        key = hash_number(key, (uintptr_t)place->native_caller);
    if (place->label)
        key = hash_string(key, place->label);
    return place->script ? hash_string(key, place->script) : key;
}

static struct journal_full_site *find_or_add_site(const struct place *place)
{
    struct location native = locate(place->native), call = locate(place->call);
    uint64_t id = short_id_of(place, &native);

    if (place->script)
        id = hash_number(id, script_folder_hash(place->script));
    id = with_call(id, place, &call);

    struct journal_full_site *site = (struct journal_full_site *)map_get(&sites.by_id, id);

    return site ? site : add_site(id, place, &native, &call);
}

/* Finds or adds the site of a place. It returns with the lock held, and with NULL if there is no
 * memory. */
static struct journal_full_site *site_at(const struct place *place)
{
    uint64_t key = key_of(place);

    lock_take(&sites.lock);
    if (UNLIKELY(keys_are_stale)) {
        keys_are_stale = false;
        map_clear(&sites.by_key);
    }

    struct journal_full_site *site = (struct journal_full_site *)map_get(&sites.by_key, key);

    if (!site && (site = find_or_add_site(place)))
        map_put(&sites.by_key, key, (uintptr_t)site);
    return site;
}

/* Adds a journal record with room for more counters of visits. */
static bool add_visits_block(void)
{
    struct journal_visits_block *block = journal_add(sizeof *block);

    if (!block)
        return false;
    journal_commit(&block->record, JOURNAL_VISITS);
    sites.next_entry = block->entries;
    sites.end_of_block = block->entries + JOURNAL_VISITS_PER_BLOCK;
    return true;
}

/* Finds or adds the counters of one site in one test. */
static struct journal_visits *visits_in_test(struct journal_site *site, struct current_test test)
{
    uint64_t key = site_in_test_id(site->id, test.id);
    struct journal_visits *entry = (struct journal_visits *)map_get(&sites.visits, key);

    if (entry)
        return entry;
    if (sites.next_entry == sites.end_of_block && !add_visits_block())
        return NULL;
    entry = sites.next_entry++;
    *entry = (struct journal_visits){.site = journal_ref_of(site), .test = test.ref};
    return map_put(&sites.visits, key, (uintptr_t)entry) ? entry : NULL;
}

/* Applies --chance to this visit, where it is drawn at sites; see schedule_draws_at_sites. */
static bool wins_draw(const struct journal_full_site *site, uint64_t test)
{
    if (!schedule_draws_at_sites())
        return true;

    uint64_t key = site_in_test_id(site->site.id, test), draws = map_get(&sites.draws, key) + 1;
    map_put(&sites.draws, key, draws);
    return schedule_draws(hash_number(site->short_id ^ test, draws));
}

/* A list names a site by either of its ids, in every test or in one. */
static bool is_listed(const struct journal_full_site *site, uint64_t test)
{
    return map_get(&listed, site_in_test_id(site->site.id, test)) ||
           map_get(&listed, site_in_test_id(site->short_id, test)) ||
           map_get(&listed, site->site.id) || map_get(&listed, site->short_id);
}

/* Applies --per-site, --last-visit, --focus, --loading and --sites to a site's `visit`th visit. */
static bool filters_admit(const struct journal_full_site *site, uint64_t test, uint64_t visit)
{
    uint64_t first = options.per_site.number, last = options.last_visit.number;
    uint32_t barred = JOURNAL_SITE_UNFOCUSED | (options.loading.number ? 0 : JOURNAL_SITE_LOADING);

    return (first == 0 || visit <= first || (visit & (visit - 1)) == 0) &&
           (last == 0 || visit <= last) && (site->site.flags & barred) == 0 &&
           (!options.sites.text || is_listed(site, test));
}

/* In a control run, spends the time of a collection without collecting. It spins, since a test's
 * deadline may be in CPU time. It seldom reads the clock, since that is a system call and the
 * deadline may be in user time. */
static void stall(void)
{
    enum { SPINS_PER_READING = 512 };

    for (uint64_t end = thread_cpu_time_ns() + stall_ns; thread_cpu_time_ns() < end;)
        for (unsigned i = 0; i < SPINS_PER_READING; i++)
            cpu_relax();
}

bool site_visit(const struct place *place, struct site_counters *counters)
{
    *counters = (struct site_counters){0};
    if (!sites_wanted())
        return true;

    struct current_test test = test_current();
    struct journal_full_site *site = site_at(place);
    struct journal_visits *in_test = site ? visits_in_test(&site->site, test) : NULL;
    bool collects = in_test && wins_draw(site, test.id);

    if (in_test)
        *counters = (struct site_counters){&site->site, in_test};
    if (collects) {
        site->site.visits++;
        if (in_test->visits < JOURNAL_VISITS_LIMIT)
            in_test->visits++;
        collects = test.is_wanted && filters_admit(site, test.id, in_test->visits);
    }
    lock_release(&sites.lock);
    if (collects && stall_ns != 0)
        stall();
    return collects && stall_ns == 0;
}

bool site_is_new_in_survey(struct site_counters counters)
{
    return counters.in_test && counters.in_test->visits == 1 && options.sites.text &&
           listed.count == 0;
}

void site_set_rank(struct site_counters counters, unsigned rank)
{
    lock_take(&sites.lock);
    counters.in_test->rank = rank & JOURNAL_LAST_RANK;
    lock_release(&sites.lock);
}

void site_count_collection(struct site_counters counters, int change)
{
    if (!counters.site)
        return;
    __atomic_fetch_add(&counters.site->collections, (uint64_t)change, __ATOMIC_RELAXED);
    __atomic_fetch_add(&counters.in_test->collections, (uint32_t)change, __ATOMIC_RELAXED);
}
