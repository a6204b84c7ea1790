#include "journal/launches.h"

#include "journal/variables.h"
#include "journal/writer.h"
#include "platform/elf/program.h"
#include "platform/process.h"
#include "platform/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static void name_descriptor(char *path, int descriptor)
{
    char link[sizeof "/proc/self/fd/4294967295"];
    struct text text = TEXT_IN(link);

    text_add(&text, "/proc/self/fd/");
    text_add_number(&text, (unsigned)descriptor);

    ssize_t length = readlink(link, path, LAUNCH_PATH_SIZE - 1);
    path[length < 0 ? 0 : length] = '\0';
}

/* Joins the descriptor's path, the first `length` bytes of `folder` and `name`, as far as each is
 * needed. Returns whether that is a file which exec would accept. */
static bool is_program_in(char *path, int descriptor, const char *folder, size_t length,
                          const char *name)
{
    struct stat status;

    if ((length > 0 ? folder : name)[0] == '/')
        path[0] = '\0';
    else if (descriptor == AT_FDCWD)
        process_folder(path, LAUNCH_PATH_SIZE);
    else
        name_descriptor(path, descriptor);

    struct text text = {path, LAUNCH_PATH_SIZE, strlen(path)};
    text_add(&text, text.length > 1 && name[0] ? "/" : "");
    text_add_bytes(&text, folder, length);
    text_add(&text, length > 0 ? "/" : "");
    text_add(&text, strncmp(name, "./", 2) == 0 ? name + 1 + strspn(name + 1, "/") : name);
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool launch_find(char path[LAUNCH_PATH_SIZE], int descriptor, const char *name, bool searched)
{
    if (!searched || strchr(name, '/'))
        return is_program_in(path, descriptor, "", 0, name);

    const char *search = environment_value(environ, "PATH");
    for (const char *at = search ? search : JOURNAL_DEFAULT_PATH;; at++) {
        size_t length = strcspn(at, ":");

        if (is_program_in(path, descriptor, at, length, name))
            return true;
        if (*(at += length) == '\0')
            return false;
    }
}

static void add_launch(const char *path, uint32_t flags)
{
    /* The path is absolute, so the record's other two strings stay empty. */
    size_t size = sizeof(struct journal_launch) + strlen(path) + 3;
    struct journal_launch *launch =
        journal_has_room(JOURNAL_SITES_RESERVE) ? journal_add_on_disk(size) : NULL;

    if (!launch)
        return;
    launch->flags = flags;
    memcpy(launch->strings, path, strlen(path) + 1);
    journal_commit(&launch->record, JOURNAL_LAUNCH);
}

void journal_launch(const char *path, unsigned traits, uint32_t flags)
{
    add_launch(path, flags | (traits & PROGRAM_STATIC ? JOURNAL_LAUNCH_STATIC : 0) |
                         (traits & PROGRAM_MUSL ? JOURNAL_LAUNCH_MUSL : 0) |
                         (traits & PROGRAM_GO ? JOURNAL_LAUNCH_GO : 0));
}

void journal_launch_via_setuid(char path[LAUNCH_PATH_SIZE], char *const *arguments)
{
    struct stat status;

    if (!arguments || !arguments[0] || stat(path, &status) != 0 || !(status.st_mode & S_ISUID) ||
        status.st_uid == getuid() || prctl(PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L) == 1)
        return;
    for (arguments++; *arguments; arguments++) {
        if (launch_find(path, AT_FDCWD, *arguments, true)) {
            add_launch(path, JOURNAL_LAUNCH_VIA_SETUID);
            return;
        }
    }
}
