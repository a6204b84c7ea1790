#include "cli/read/unseen.h"

#include "cli/base/memory.h"
#include "cli/launch/executable.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* The reader ends the record in NUL, so a damaged one only runs out of strings. */
static const char *string_after(const struct journal_launch *launch, const char *string)
{
    const char *next = string + strlen(string) + 1;
    return next < (const char *)launch + launch->record.size ? next : string + strlen(string);
}

static char *program_of(const struct journal_launch *launch)
{
    const char *folder = string_after(launch, launch->strings);
    return find_program(launch->strings, folder, string_after(launch, folder));
}

static void add_if_unseen(struct unseen_list *list, const struct member *starter,
                          const struct journal_launch *launch, const char *path)
{
    struct unseen unseen = {
        .starter = starter,
        .reason = why_unloadable(path),
        .replaced =
            (launch->flags & JOURNAL_LAUNCH_REPLACES) && starter->state == PROCESS_STOPPED_SHORT,
    };
    if (unseen.reason == NULL && (launch->flags & JOURNAL_LAUNCH_UNPRELOADED)) {
        unseen.reason = formatted("%s was started without the library in LD_PRELOAD; let it "
                                  "inherit the environment",
                                  path);
        unseen.is_aside = !unseen.replaced || (starter->process.header.flags & JOURNAL_FORKED);
    }
    if (unseen.reason != NULL)
        APPEND(list->items, list->count, unseen);
}

struct unseen_list unseen_in(const struct tree *tree, const struct settings *settings)
{
    const char *asked = settings_parsed(settings).program.text;
    char *pattern = formatted("*%s*", asked != NULL ? asked : "");
    struct unseen_list list = {0};
    for (size_t i = 0; i < tree->count; i++) {
        const struct process *process = &tree->members[i].process;
        const struct journal_launch *launch;
        for (size_t at = 0; (launch = process_next_record(process, &at, JOURNAL_LAUNCH, 0));) {
            char *path = program_of(launch);
            if (path != NULL && fnmatch(pattern, path, 0) == 0)
                add_if_unseen(&list, &tree->members[i], launch, path);
            free(path);
        }
    }
    free(pattern);
    return list;
}

void unseen_free(struct unseen_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].reason);
    free(list->items);
}

bool became_unseen(const struct unseen_list *list, const struct member *member)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].starter == member && list->items[i].replaced)
            return true;
    return false;
}
