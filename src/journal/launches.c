#include "journal/launches.h"

#include "journal/variables.h"
#include "journal/writer.h"
#include "platform/elf/module.h"
#include "platform/elf/program.h"
#include "platform/process.h"
#include "platform/text.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_SIZE = 1024 }; /* the caller's stack may be small */

static bool preloads_library(char *const *environment)
{
    const char *list = environment_value(environment, "LD_PRELOAD");

    return list && strstr(list, module_self()->name);
}

/* Joins the working folder, the first `length` bytes of `folder` and `name`, as far as each is
 * needed. Returns whether that is a file which exec would accept. */
static bool is_program_in(char *path, const char *folder, size_t length, const char *name)
{
    struct stat status;

    path[0] = '\0';
    if ((length > 0 ? folder : name)[0] != '/')
        process_folder(path, PATH_SIZE);

    struct text text = {path, PATH_SIZE, strlen(path)};
    text_add(&text, text.length > 1 ? "/" : "");
    text_add_bytes(&text, folder, length);
    text_add(&text, length > 0 ? "/" : "");
    text_add(&text, strncmp(name, "./", 2) == 0 ? name + 1 + strspn(name + 1, "/") : name);
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool find_program(char *path, const char *name, bool searched)
{
    if (!searched || strchr(name, '/'))
        return is_program_in(path, "", 0, name);

    const char *search = environment_value(environ, "PATH");
    for (const char *at = search ? search : JOURNAL_DEFAULT_PATH;; at++) {
        size_t length = strcspn(at, ":");

        if (is_program_in(path, at, length, name))
            return true;
        if (*(at += length) == '\0')
            return false;
    }
}

void journal_launch(const char *program, bool searched, bool by_exec, char *const *environment)
{
    char path[PATH_SIZE];

    if (!program || !journal_has_room(JOURNAL_SITES_RESERVE) ||
        !find_program(path, program, searched))
        return;

    struct journal_launch *launch = journal_add_on_disk(sizeof *launch + strlen(path) + 3);
    if (!launch)
        return;

    unsigned traits = program_traits(path);
    launch->flags = (by_exec && journal->pid == getpid() ? JOURNAL_LAUNCH_REPLACES : 0) |
                    (preloads_library(environment) ? 0 : JOURNAL_LAUNCH_UNPRELOADED) |
                    (traits & PROGRAM_STATIC ? JOURNAL_LAUNCH_STATIC : 0) |
                    (traits & PROGRAM_MUSL ? JOURNAL_LAUNCH_MUSL : 0) |
                    (traits & PROGRAM_GO ? JOURNAL_LAUNCH_GO : 0);
    memcpy(launch->strings, path, strlen(path));
    journal_commit(&launch->record, JOURNAL_LAUNCH);
}
