#include "cli/read/uninstrumented.h"

#include "cli/base/memory.h"
#include "cli/launch/executable.h"
#include "platform/elf/program.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* The reader ends the record in NUL, so a damaged one only runs out of strings. */
static const char *string_after(const struct journal_launch *launch, const char *string)
{
    const char *next = string + strlen(string) + 1;
    return next < (const char *)launch + launch->record.size ? next : string + strlen(string);
}

static unsigned traits_of(const struct journal_launch *launch)
{
    return (launch->flags & JOURNAL_LAUNCH_STATIC ? PROGRAM_STATIC : 0) |
           (launch->flags & JOURNAL_LAUNCH_MUSL ? PROGRAM_MUSL : 0) |
           (launch->flags & JOURNAL_LAUNCH_GO ? PROGRAM_GO : 0);
}

static char *program_of(const struct journal_launch *launch)
{
    const char *folder = string_after(launch, launch->strings);
    char *path = find_program(launch->strings, folder, string_after(launch, folder));
    return path == NULL && traits_of(launch) != 0 ? copy_of(launch->strings) : path;
}

static struct uninstrumented describe_program(const char *path, unsigned traits)
{
    char *real = realpath(path, NULL);
    struct obstacle obstacle =
        real != NULL ? obstacle_in_file(path) : obstacle_in_traits(path, traits);
    return (struct uninstrumented){
        .path = real != NULL ? real : copy_of(path),
        .runtime = obstacle.runtime,
        .reason = obstacle.reason,
    };
}

static void add_if_explained(struct uninstrumented_list *list, struct uninstrumented found)
{
    if (found.reason != NULL)
        APPEND(list->items, list->count, found);
    else
        free(found.path);
}

static void add_if_uninstrumented(struct uninstrumented_list *list, const struct member *starter,
                                  const struct journal_launch *launch, const char *path)
{
    /* Valgrind's tools are static, but the program that they then load gets the library. */
    if (starter->state == PROCESS_REPLACED && fnmatch("*/valgrind/*", path, 0) == 0)
        return;
    struct uninstrumented found = describe_program(path, traits_of(launch));
    found.starter = starter;
    found.replaced =
        (launch->flags & JOURNAL_LAUNCH_REPLACES) && starter->state == PROCESS_STOPPED_SHORT;
    if (found.reason == NULL && (launch->flags & JOURNAL_LAUNCH_UNPRELOADED)) {
        found.reason = formatted("%s was started without the library in LD_PRELOAD; let it "
                                 "inherit the environment",
                                 path);
        found.is_harmless = !found.replaced || (starter->process.header.flags & JOURNAL_FORKED);
    }
    if (found.reason == NULL && (launch->flags & JOURNAL_LAUNCH_NESTED))
        found.reason = formatted("%s was started by another gcstress, or with a STRESS_JOURNAL of "
                                 "its own, so this hunt cannot stress it",
                                 path);
    if (found.reason == NULL && (launch->flags & JOURNAL_LAUNCH_VIA_SETUID))
        found.reason = formatted("%s was started by a set-uid program, for which the loader drops "
                                 "LD_PRELOAD; run gcstress itself as that user",
                                 path);
    add_if_explained(list, found);
}

void uninstrumented_add_command(struct uninstrumented_list *list, const char *program,
                                const char *folder)
{
    char *absolute = realpath(folder, NULL);
    char *path = absolute != NULL ? find_program(program, absolute, getenv("PATH")) : NULL;
    if (path != NULL)
        add_if_explained(list, describe_program(path, 0));
    free(path);
    free(absolute);
}

struct uninstrumented_list uninstrumented_in(const struct tree *tree,
                                             const struct settings *settings)
{
    const char *asked = settings_parsed(settings).program.text;
    char *pattern = formatted("*%s*", asked != NULL ? asked : "");
    struct uninstrumented_list list = {0};
    for (size_t i = 0; i < tree->count; i++) {
        const struct process *process = &tree->members[i].process;
        const struct journal_launch *launch;
        for (size_t at = 0; (launch = process_next_record(process, &at, JOURNAL_LAUNCH, 0));) {
            char *path = program_of(launch);
            if (path != NULL && fnmatch(pattern, path, 0) == 0)
                add_if_uninstrumented(&list, &tree->members[i], launch, path);
            free(path);
        }
    }
    free(pattern);
    return list;
}

void uninstrumented_free(struct uninstrumented_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].path);
        free(list->items[i].reason);
    }
    free(list->items);
}

bool became_uninstrumented(const struct uninstrumented_list *list, const struct member *member)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].starter == member && list->items[i].replaced)
            return true;
    return false;
}
