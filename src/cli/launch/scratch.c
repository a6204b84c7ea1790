#include "cli/launch/scratch.h"

#include "cli/base/fail.h"
#include "cli/base/files.h"
#include "cli/launch/preload.h"
#include "journal/format.h"
#include "platform/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Others may pass through such a folder, but not list it. */
enum { SEARCH_ONLY = 0711 };

static char *folder;

/* Which file is preloaded for each library. */
static struct choice {
    const char *library, *chosen;
} * choices;
static size_t choice_count;

/* Takes over the path of an empty temporary folder. */
static void make_scratch_in(char *parent)
{
    uint64_t secret[2];
    if (getentropy(secret, sizeof secret) != 0)
        fail("cannot choose a name for a folder in %s: %m", parent);
    free(folder);
    folder = formatted("%s/%016" PRIx64 "%016" PRIx64, parent, secret[0], secret[1]);
    if (mkdir(folder, 0) != 0 || chmod(folder, SEARCH_ONLY) != 0 || chmod(parent, SEARCH_ONLY) != 0)
        fail("cannot make a folder in %s: %m; set TMPDIR to a folder that you can write", parent);
    free(parent);
    choice_count = 0;
}

char *scratch_folder(void)
{
    if (folder == NULL)
        make_scratch_in(temporary_folder());
    return copy_of(folder);
}

/* Whether every user has this access to a file, and can enter each folder above it. */
static bool is_open_to_all(const char *file, mode_t access)
{
    char *path = realpath(file, NULL);
    struct stat status;
    bool is_open = path != NULL && stat(path, &status) == 0 && (status.st_mode & access);
    for (char *slash; is_open && (slash = strrchr(path, '/')) != path;) {
        *slash = '\0';
        is_open = stat(path, &status) == 0 && (status.st_mode & S_IXOTH);
    }
    free(path);
    return is_open;
}

bool scratch_move_within_reach(void)
{
    if (is_open_to_all(folder, S_IXOTH) || !is_open_to_all(P_tmpdir, S_IXOTH) ||
        access(P_tmpdir, W_OK) != 0)
        return false;
    make_scratch_in(temporary_folder_in(P_tmpdir));
    return true;
}

/* The mode is exact, whatever the umask. */
static int create_file(const char *path, mode_t mode)
{
    unlink(path);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file >= 0)
        fchmod(file, mode);
    return file;
}

bool make_journal_folder(const char *path)
{
    if ((mkdir(path, 0) != 0 && errno != EEXIST) || chmod(path, JOURNAL_SHARED_FOLDER) != 0)
        return false;
    char *lost = formatted("%s/" JOURNAL_LOST_FILE, path);
    int file = create_file(lost, 0666);
    free(lost);
    if (file < 0)
        return false;
    bool dated = futimens(file, (struct timespec[2]){0}) == 0;
    close(file);
    return dated;
}

FILE *create_shared_file(const char *path)
{
    int file = create_file(path, 0644);
    return file >= 0 ? fdopen(file, "w") : NULL;
}

/* A copy must leave most of the room to the journals. */
static bool folder_can_hold(off_t size)
{
    struct statvfs mount;
    return strpbrk(folder, UNPRELOADABLE_CHARACTERS) == NULL && statvfs(folder, &mount) == 0 &&
           !(mount.f_flag & ST_NOEXEC) &&
           (mount.f_blocks == 0 ||
            mount.f_bavail * mount.f_frsize > (uint64_t)size + JOURNAL_LIMIT);
}

static bool copy_library(const char *library, const char *copy)
{
    struct stat status;
    if (stat(library, &status) != 0 || !folder_can_hold(status.st_size))
        return false;
    int from = open(library, O_RDONLY | O_CLOEXEC), to = create_file(copy, 0755);
    off_t done = 0;
    while (done < status.st_size && sendfile(to, from, &done, (size_t)status.st_size) > 0)
        continue;
    close(from);
    return close(to) == 0 && done == status.st_size;
}

const char *readable_by_all(const char *library)
{
    /* Any other user changes only through a set-uid program, which ignores LD_PRELOAD. */
    if (library == NULL || folder == NULL || geteuid() != 0)
        return library;
    for (size_t i = 0; i < choice_count; i++)
        if (strcmp(choices[i].library, library) == 0)
            return choices[i].chosen;

    char *copy = formatted("%s/%s", folder, path_name(library));
    bool is_copied = !is_open_to_all(library, S_IROTH) && copy_library(library, copy);
    APPEND(choices, choice_count, (struct choice){library, is_copied ? copy : library});
    if (!is_copied)
        free(copy);
    return choices[choice_count - 1].chosen;
}
