#include "journal/modules.h"

#include "journal/variables.h"
#include "journal/writer.h"
#include "platform/lock.h"
#include "platform/map.h"
#include "platform/pages.h"
#include "platform/process.h"
#include "platform/text.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

/* A forked child cannot ask the loader for its modules, since a thread that no longer exists may
 * hold the loader's lock. So each record has a private copy, which the child inherits. */
struct known_module {
    struct known_module *next;
    uint64_t key;
    struct journal_module *copy, *record;
};

static struct {
    struct lock lock;
    struct map by_key;
    struct known_module *first, *last;
    bool records_all;
} modules;

/* The module's absolute path, in a buffer that is valid while the lock is held. */
static const char *absolute_path(const struct module *module)
{
    static char path[PATH_MAX];
    const char *given = module->path;

    /* If AT_BASE is 0 the loader was run as a command, and /proc/self/exe would name the loader. */
    if (given[0] == '\0' && getauxval(AT_BASE) == 0)
        given = (const char *)getauxval(AT_EXECFN);
    if (given[0] == '\0') {
        ssize_t length = readlink("/proc/self/exe", path, sizeof path - 1);

        /* That link is gone once the main thread has exited. This one stays, but under an emulator
         * it names the emulator. */
        if (length < 0)
            length = readlink("/proc/thread-self/exe", path, sizeof path - 1);
        path[length < 0 ? 0 : length] = '\0';
        return length < 0 ? module->name : path;
    }
    /* The vDSO has a name and no file. */
    if (given[0] == '/' || !strchr(given, '/'))
        return given;
    process_folder(path, sizeof path);

    struct text text = {path, sizeof path, strlen(path)};
    text_add(&text, "/");
    text_add(&text, given);
    return path;
}

static size_t record_size(const char *path)
{
    return sizeof(struct journal_module) + strlen(path) + 1;
}

/* Fills in the path, and what tells the command whether the file has changed since: its build id,
 * size and time. */
static void describe(struct journal_module *record, const struct module *module, const char *path)
{
    size_t id_length;
    const unsigned char *id = module_build_id(module, &id_length);
    struct stat file;

    memcpy(record->path, path, strlen(path) + 1);
    if (id && id_length <= sizeof record->build_id) {
        memcpy(record->build_id, id, id_length);
        record->build_id_length = (uint32_t)id_length;
    }
    if (stat(path, &file) == 0) {
        record->file_size = (uint64_t)file.st_size;
        record->modified_ns =
            (uint64_t)file.st_mtim.tv_sec * 1000000000 + (uint64_t)file.st_mtim.tv_nsec;
    }
}

static void write_record(struct known_module *known)
{
    size_t size = record_size(known->copy->path);

    known->record = journal_add(size);
    if (!known->record)
        return;
    known->copy->record = known->record->record;
    memcpy(known->record, known->copy, size);
    journal_commit(&known->record->record, JOURNAL_MODULE);
    map_put(&modules.by_key, known->key, (uintptr_t)known);
}

static struct known_module *add_module(const struct module *module, uint64_t key)
{
    const char *path = absolute_path(module);
    struct known_module *known = pages_carve(sizeof *known + record_size(path));

    if (!known)
        return NULL;
    *known = (struct known_module){.key = key, .copy = (struct journal_module *)(known + 1)};
    describe(known->copy, module, path);
    write_record(known);
    /* Another thread may fork at any moment, and its child reads the list. */
    __atomic_store_n(modules.last ? &modules.last->next : &modules.first, known, __ATOMIC_RELEASE);
    return modules.last = known;
}

/* The key includes the build id, since a library may be rebuilt and loaded again under the same
 * path. */
static uint64_t key_of(const struct module *module)
{
    size_t id_length;
    const unsigned char *id = module_build_id(module, &id_length);
    uint64_t key = 0;

    if (id)
        memcpy(&key, id, id_length < sizeof key ? id_length : sizeof key);
    return hash_string(key, module->path);
}

journal_ref journal_module(const struct module *module, uint32_t flags)
{
    if (!journal_on_disk)
        return 0;

    int saved = errno;
    uint64_t key = key_of(module);
    lock_take(&modules.lock);

    struct known_module *known = (struct known_module *)map_get(&modules.by_key, key);
    if (!known)
        known = add_module(module, key);

    struct journal_module *record = known ? known->record : NULL;
    if (record)
        record->flags = known->copy->flags |= flags;
    lock_release(&modules.lock);
    errno = saved;
    return journal_ref_of(record);
}

/* The loader lists the executable first. */
static bool add_first(const struct module *module, void *hash)
{
    journal_module(module, JOURNAL_MODULE_EXECUTABLE);
    *(uint64_t *)hash = hash_string(0, modules.first ? modules.first->copy->path : module->name);
    return true;
}

uint64_t journal_executable(void)
{
    uint64_t hash = 0;

    modules.records_all = environment_value(process_environment(), HUNTING_VARIABLE) != NULL;
    if (journal_on_disk)
        modules_find(add_first, &hash);
    return hash;
}

void journal_module_loaded(const struct module *module)
{
    static const char *const symbols[] = {
#define UNFORCED(name, symbol) symbol,
#include "journal/unforced.def"
#undef UNFORCED
    };

    if (modules.records_all)
        journal_module(module, 0);
    for (uint32_t row = 0; row < COUNT_OF(symbols) && !journal->unforced; row++)
        if (module_symbol(module, symbols[row]))
            journal->unforced = row + 1;
}

void journal_modules_forked(void)
{
    modules.lock = (struct lock){LOCK_FREE};
    modules.by_key = (struct map){0};
    for (struct known_module *known = modules.first; known && journal_on_disk; known = known->next)
        write_record(modules.last = known);
}
