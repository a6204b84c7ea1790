#include "cli/hunt/exec/catalog.h"

#include "cli/base/memory.h"
#include "cli/launch/executable.h"
#include "cli/read/gaps.h"
#include "cli/read/suppressions.h"
#include "core/test.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What may stand around a path in a word, as in `sh -c 'cd build && ./check'` or `--dir=build`. */
#define AROUND_PATHS " \t\n;|&()<>'\"`=:,"

static struct project project;
static struct map codes, sites, tests, spots, names, script_files;

/* The item for a key, which is all zero if it is new. */
static void *item_for(struct map *map, uint64_t key, size_t size)
{
    void *item = (void *)map_get(map, key);
    if (item == NULL) {
        item = allocate(1, size);
        checked(map_put(map, key, (uintptr_t)item) ? item : NULL);
    }
    return item;
}

const char *lasting_name(const char *name)
{
    size_t size = strlen(name) + 1;
    return memcpy(item_for(&names, hash_string(0, name), size), name, size);
}

/* NULL if there is no such file. The caller frees it. */
static char *resolved(const char *folder, const char *path)
{
    char *joined = formatted("%s/%s", path[0] == '/' ? "" : folder, path),
         *real = realpath(joined, NULL);
    free(joined);
    return real;
}

static char *resolved_program(const char *word)
{
    char *found = find_program(word, project.folder, getenv("PATH"));
    char *real = found != NULL ? resolved(project.folder, found) : NULL;
    free(found);
    return real;
}

static void add_named(const char *word)
{
    /* A path may follow a short option directly, as in -Ilib. */
    bool is_option = word[0] == '-' && word[1] != '\0' && word[2] != '\0';
    char *paths[] = {resolved(project.folder, is_option ? word + 2 : word), resolved_program(word)};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i] != NULL)
            APPEND(project.named, project.named_count, paths[i]);
}

void catalog_open(char *const *command, const char *folder, const char *focus,
                  bool takes_any_program)
{
    char *real = realpath(folder, NULL);
    project = (struct project){.folder = real != NULL ? real : folder,
                               .patterns = focus,
                               .takes_any_program = takes_any_program};
    project.first_program = resolved_program(command[0]);
    for (; *command != NULL; command++) {
        char *parts = copy_of(*command), *rest = parts;
        if (strpbrk(parts, AROUND_PATHS) != NULL)
            add_named(*command);
        for (const char *part; (part = strtok_r(rest, AROUND_PATHS, &rest)) != NULL;)
            add_named(part);
        free(parts);
    }
}

static struct code *code_with_key(uint64_t key, const char *path)
{
    struct code *code = item_for(&codes, key, sizeof *code);
    if (code->path == NULL) {
        char *real = realpath(path, NULL);
        code->path = real != NULL ? real : copy_of(path);
        code->given_path = copy_of(path);
        code->name = basename(code->given_path);
        code->rank = focus_rank_of(&project, code);
    }
    return code;
}

/* A copy of a library in a temporary folder, as R's pkgload makes in each run, is the same code. */
static uint64_t key_of(const struct journal_module *module)
{
    bool is_program = module->flags & JOURNAL_MODULE_EXECUTABLE;
    uint64_t key = hash_string(
        0, module->build_id_length > 0 && !is_program ? basename(module->path) : module->path);
    for (size_t i = 0; i < module->build_id_length; i++)
        key = hash_number(key, module->build_id[i]);
    return key;
}

static struct code *learn_module(const struct journal_module *module)
{
    struct code *code = code_with_key(key_of(module), module->path);
    if (code->module == NULL ||
        (strcmp(code->module->path, module->path) != 0 && access(code->module->path, F_OK) != 0)) {
        size_t size = sizeof *module + strlen(module->path) + 1;
        code->module = memcpy(allocate(1, size), module, size);
    }
    code->is_runtime_home |= (module->flags & JOURNAL_MODULE_RUNTIME) != 0;
    if (!code->is_extension && (module->flags & JOURNAL_MODULE_EXTENSION)) {
        code->is_extension = true;
        code->rank = focus_rank_of(&project, code);
    }
    return code;
}

const struct code *code_of_module(const struct journal_module *module)
{
    return module != NULL ? learn_module(module) : NULL;
}

/* Go starts its test programs behind libc's back, so this command has to stand for them. */
static bool runs_go_code(const struct process *process)
{
    const char *verb = process->argument_count > 1 ? process->arguments[1] : "";
    return strcmp(process_name(process), "go") == 0 &&
           (strcmp(verb, "test") == 0 || strcmp(verb, "run") == 0);
}

static void rank_plain_libraries(const struct process *process, const struct code *program)
{
    enum focus_rank extensions = FOCUS_NONE;
    for (size_t i = 0; i < process->module_count; i++) {
        const struct code *code = learn_module(process->modules[i]);
        if (code->is_extension && code->rank < extensions)
            extensions = code->rank;
    }
    for (size_t i = 0; i < process->module_count; i++) {
        struct code *code = learn_module(process->modules[i]);
        if (!code->is_program && !code->is_extension && code->rank == FOCUS_NONE &&
            !code->has_extension_beside)
            code->rank = focus_rank_of_library(&project, code, program, extensions);
        code->has_extension_beside |= extensions == FOCUS_OWN;
    }
}

const struct code *code_of_program(const struct process *process)
{
    uint32_t flags = process->header.flags;
    struct code *code = NULL;
    for (size_t i = 0; i < process->module_count; i++)
        if (process->modules[i]->flags & JOURNAL_MODULE_EXECUTABLE)
            code = learn_module(process->modules[i]);
    if (code == NULL)
        return NULL;
    if (runs_go_code(process)) {
        code = code_with_key(hash_string(1, code->path), code->path);
        code->name = "the Go program";
    }

    code->is_program = true;
    code->has_callback |= (flags & JOURNAL_CALLBACK) != 0;
    code->has_runtime |= process->header.runtimes != 0;
    if (!code->has_runtime && !code->has_callback) {
        code->unforced_runtime = unforced_runtime(process);
        if ((flags & JOURNAL_BYPASSED) && code->obstacle == NULL)
            code->obstacle = formatted(
                "%s has its own malloc, which hides its memory from the library", code->name);
    }
    code->rank = focus_rank_of(&project, code);
    rank_plain_libraries(process, code);
    return code;
}

const struct code *code_of_uninstrumented(const struct uninstrumented *program)
{
    struct code *code = code_with_key(hash_string(2, program->path), program->path);
    if (!code->is_program) {
        code->is_program = true;
        code->obstacle = copy_of(program->reason);
        code->unforced_runtime = program->runtime;
        code->rank = focus_rank_of(&project, code);
    }
    return code;
}

struct script_file {
    bool is_known, is_own;
    const char *path; /* NULL if there is no such file */
};

static const struct script_file *script_file_at(const char *folder, const char *script)
{
    struct script_file *file =
        item_for(&script_files, hash_string(hash_string(0, folder), script), sizeof *file);
    if (!file->is_known) {
        file->path = resolved(folder, script);
        file->is_own = file->path != NULL && is_own_file(&project, file->path);
        file->is_known = true;
    }
    return file;
}

const struct known_site *site_of_record(const struct process *process,
                                        const struct journal_full_site *record)
{
    const struct journal_site *head = &record->site;
    const char *script = process_text(process, head->script),
               *label = process_text(process, record->label);
    const struct script_file *file =
        script != NULL ? script_file_at(process->folder, script) : NULL;
    /* A script that is gone after its run was in a folder that the next run will name otherwise. */
    bool is_temporary = file != NULL && file->path == NULL && script[0] == '/';
    uint64_t id = is_temporary ? record->short_id : head->id;

    struct known_site *site = item_for(&sites, id, sizeof *site);
    if (site->short_id == 0)
        *site = (struct known_site){
            .id = id,
            .short_id = record->short_id,
            .native = {code_of_module(process_module(process, head->module)), head->address},
            .call = {code_of_module(process_module(process, record->call_module)),
                     record->call_address},
            .is_after_call = head->flags & JOURNAL_SITE_AFTER_CALL,
            .script = label != NULL    ? lasting_name(label)
                      : script != NULL ? lasting_name(script)
                                       : NULL,
            .script_path = file != NULL ? file->path : NULL,
            .line = head->line,
            .is_in_own_script = file != NULL && file->is_own,
        };
    return site;
}

const struct known_site *site_with_id(uint64_t id)
{
    struct known_site *site = item_for(&sites, id, sizeof *site);
    site->id = id;
    return site;
}

struct known_test *test_with_id(uint64_t id, const char *name)
{
    struct known_test *test = item_for(&tests, id, sizeof *test);
    if (test->name == NULL)
        *test = (struct known_test){
            id, copy_of(name), suppression_matches(SUPPRESS_TEST, name), {.test = test}};
    return test;
}

struct spot *spot_of(const struct known_site *site, struct known_test *test)
{
    struct spot *spot = item_for(
        &spots, site_in_test_id(site->id, test != NULL ? test->id : NO_TEST), sizeof *spot);
    spot->site = site;
    spot->test = test;
    return spot;
}
