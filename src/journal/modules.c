#include "journal/modules.h"

#include "journal/writer.h"
#include "platform/lock.h"
#include "platform/map.h"
#include "platform/process.h"
#include "platform/text.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    struct lock lock;
    struct map records;
} modules;

void journal_modules_forked(void)
{
    modules = (__typeof__(modules)){0};
}

/* The result lasts while the lock is held. */
static const char *absolute_path(const struct module *module)
{
    static char path[PATH_MAX];
    const char *given = module->path;

    /* With no base of its own, the loader was run as a command, and is the process's file. */
    if (given[0] == '\0' && getauxval(AT_BASE) == 0)
        given = (const char *)getauxval(AT_EXECFN);
    if (given[0] == '\0') {
        ssize_t length = readlink("/proc/thread-self/exe", path, sizeof path - 1);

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

static struct journal_module *add_module(const struct module *module, const unsigned char *id,
                                         size_t id_length)
{
    const char *path = absolute_path(module);
    struct journal_module *record = journal_add(sizeof *record + strlen(path) + 1);
    struct stat file;

    if (!record)
        return NULL;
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
    journal_commit(&record->record, JOURNAL_MODULE);
    return record;
}

journal_ref journal_module(const struct module *module, uint32_t flags)
{
    if (!journal_on_disk)
        return 0;

    /* A library may be rebuilt and loaded again under the same path. */
    int saved = errno;
    size_t id_length;
    const unsigned char *id = module_build_id(module, &id_length);
    uint64_t key = 0;
    if (id)
        memcpy(&key, id, id_length < sizeof key ? id_length : sizeof key);
    key = hash_string(key, module->path);

    lock_take(&modules.lock);

    struct journal_module *record = (struct journal_module *)map_get(&modules.records, key);
    if (!record && (record = add_module(module, id, id_length)))
        map_put(&modules.records, key, (uintptr_t)record);
    if (record)
        record->flags |= flags;
    lock_release(&modules.lock);
    errno = saved;
    return journal_ref_of(record);
}
