#include "journal/launches.h"

#include "journal/variables.h"
#include "journal/writer.h"
#include "platform/elf/module.h"
#include "platform/process.h"

#include <string.h>
#include <unistd.h>

enum { FOLDER_SIZE = 1024 }; /* the caller's stack may be small */

static bool preloads_library(char *const *environment)
{
    const char *list = environment_value(environment, "LD_PRELOAD");

    return list && strstr(list, module_self()->name);
}

void journal_launch(const char *program, bool searched, bool by_exec, char *const *environment)
{
    if (!program || !journal_has_room(JOURNAL_SITES_RESERVE))
        return;

    char folder[FOLDER_SIZE] = "";
    if (program[0] != '/')
        process_folder(folder, sizeof folder);

    const char *search =
        searched && !strchr(program, '/') ? environment_value(environ, "PATH") : ".";
    if (!search)
        search = JOURNAL_DEFAULT_PATH;

    struct journal_launch *launch =
        journal_add_on_disk(sizeof *launch + strlen(program) + strlen(folder) + strlen(search) + 3);
    if (!launch)
        return;
    launch->flags = (by_exec && journal->pid == getpid() ? JOURNAL_LAUNCH_REPLACES : 0) |
                    (preloads_library(environment) ? 0 : JOURNAL_LAUNCH_UNPRELOADED);
    stpcpy(stpcpy(stpcpy(launch->strings, program) + 1, folder) + 1, search);
    journal_commit(&launch->record, JOURNAL_LAUNCH);
}
