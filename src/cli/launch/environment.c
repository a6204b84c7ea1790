#include "cli/launch/environment.h"

#include "cli/base/files.h"
#include "cli/base/memory.h"
#include "cli/launch/executable.h"
#include "cli/launch/preload.h"
#include "cli/launch/scratch.h"
#include "core/quantity.h"
#include "journal/variables.h"
#include "platform/elf/program.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void environment_set(char ***environment, const char *name, const char *value)
{
    char *added = value != NULL ? formatted("%s=%s", name, value) : NULL;
    size_t length = strlen(name), kept = 0;
    char **entries = *environment;
    for (char **entry = entries; *entry != NULL; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            free(*entry);
        else
            entries[kept++] = *entry;
    }
    *environment = entries = checked(reallocarray(entries, kept + 2, sizeof *entries));
    entries[kept] = added;
    entries[kept + 1] = NULL;
}

static void add_entry(FILE *list, const char *entry)
{
    if (entry != NULL && entry[0] != '\0')
        fprintf(list, "%s%s", ftell(list) > 0 ? ":" : "", entry);
}

/* Leaves out any copy of the library among the user's own, since two would count twice. */
static char *preload_list(const char *library, const char *allocator)
{
    struct memstream output;
    FILE *list = memstream_open(&output);
    add_entry(list, readable_by_all(library));
    add_entry(list, readable_by_all(allocator_to_preload(allocator)));

    const char *inherited = getenv("LD_PRELOAD");
    char *own = copy_of(inherited != NULL ? inherited : "");
    for (char *rest = own, *entry; (entry = strsep(&rest, PRELOAD_SEPARATORS)) != NULL;)
        if (strcmp(path_name(entry), LIBRARY_NAME) != 0)
            add_entry(list, entry);
    free(own);
    return memstream_close(&output);
}

void environment_leave_hunt(void)
{
    static const char *const outer[] = {HUNTING_VARIABLE, ONLY_TESTS_VARIABLE, SKIP_TESTS_VARIABLE,
                                        SPARED_VARIABLE,  STALL_VARIABLE,      TEST_VARIABLE};
    if (getenv(HUNTING_VARIABLE) == NULL || getenv(NESTING_VARIABLE) == NULL)
        return;
    for (size_t i = 0; i < COUNT_OF(outer); i++)
        unsetenv(outer[i]);
    for (size_t i = 0; i < OPTION_ROWS; i++)
        unsetenv(option_rows[i].variable);
}

static void enter_nesting(char ***environment, bool is_stressed)
{
    const char *above = getenv(NESTING_VARIABLE);
    if (above == NULL && !is_stressed)
        return;
    char *depth = formatted("%lu", (above != NULL ? strtoul(above, NULL, 10) : 0) + 1);
    environment_set(environment, NESTING_VARIABLE, depth);
    free(depth);
}

static char **environment_preloading(const char *library, const char *allocator)
{
    char **environment = copy_strings(environ);
    for (size_t i = 0; i < OPTION_ROWS; i++)
        environment_set(&environment, option_rows[i].variable, NULL);
    enter_nesting(&environment, library != NULL);

    char *list = preload_list(library, allocator);
    environment_set(&environment, "LD_PRELOAD", list[0] != '\0' ? list : NULL);
    free(list);
    return environment;
}

/* Makes the path that is [start, end) of a value absolute. */
static char *with_absolute(const char *value, const char *start, const char *end)
{
    char *path = checked(strndup(start, (size_t)(end - start))), *absolute = absolute_path(path);
    char *whole = formatted("%.*s%s%s", (int)(start - value), value, absolute, end);
    free(absolute);
    free(path);
    return whole;
}

/* A library's bare name is left to the loader's search, unless a file here has it. */
static bool names_a_file(const char *start, const char *end)
{
    char *library = checked(strndup(start, (size_t)(end - start)));
    bool is_file = strchr(library, '/') != NULL || access(library, F_OK) == 0;
    free(library);
    return is_file;
}

/* The value as a child in any working folder must see it. */
static char *with_absolute_paths(const struct option_row *row, const char *typed)
{
    const char *value = typed;
    size_t length = trim_spaces(&value, strlen(typed));
    const char *end = value + length, *colon = strrchr(value, ':');

    if (row->type == OPTION_FOLDER && length > 0)
        return with_absolute(value, value, end);
    if (row->type == OPTION_SITES && value[0] == '@')
        return with_absolute(value, value + 1, end);
    if (row->type == OPTION_CALLBACK && colon != NULL && names_a_file(value, colon))
        return with_absolute(value, value, colon);
    return copy_of(typed);
}

char **stressed_environment(const struct settings *settings)
{
    char **environment = environment_preloading(library_to_preload(), settings->allocator);
    char *here = absolute_path(".");
    environment_set(&environment, ROOT_VARIABLE, here);
    free(here);
    for (size_t i = 0; i < OPTION_ROWS; i++) {
        if (settings->rows[i] == NULL)
            continue;
        char *value = with_absolute_paths(&option_rows[i], settings->rows[i]);
        environment_set(&environment, option_rows[i].variable, value);
        free(value);
    }
    return environment;
}

char **plain_environment(const char *allocator)
{
    return environment_preloading(NULL, allocator);
}

void environment_unpreload_if_musl(char ***environment, const char *program, const char *folder)
{
    char *path = find_program(program, folder, getenv("PATH"));
    if (path != NULL && (program_traits(path) & PROGRAM_MUSL)) {
        char *list = preload_list(NULL, NULL);
        environment_set(environment, "LD_PRELOAD", list[0] != '\0' ? list : NULL);
        free(list);
    }
    free(path);
}
