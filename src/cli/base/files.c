#include "cli/base/files.h"

#include "cli/base/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OPEN_FOLDERS = 16, REMOVAL_ROUNDS = 16 };

static char **temporaries;
static size_t temporary_count;
static pid_t owner; /* a forked child that calls exit must leave them */

char *absolute_path(const char *path)
{
    if (path[0] == '/')
        return copy_of(path);
    char *folder = getcwd(NULL, 0);
    if (folder == NULL)
        fail("cannot find '%s' from the working folder: %m", path);
    char *joined = formatted("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, path);
    free(folder);
    return joined;
}

bool make_folders(const char *path)
{
    char *inside = formatted("%s/.", path);
    for (char *slash = strchr(inside + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        bool is_last = strspn(slash, "/") + 1 == strlen(slash);
        *slash = '\0';
        bool there = mkdir(inside, is_last ? 0700 : 0777) == 0 || errno == EEXIST;
        *slash = '/';
        if (!there) {
            free(inside);
            return false;
        }
    }
    bool writable = access(inside, W_OK | X_OK) == 0;
    free(inside);
    return writable;
}

/* Closes the descriptor, which may be -1. */
static bool write_and_close(int descriptor, const void *bytes, size_t length)
{
    FILE *file = descriptor >= 0 ? checked(fdopen(descriptor, "w")) : NULL;
    if (file == NULL)
        return false;
    bool is_written = fwrite(bytes, 1, length, file) == length;
    return fclose(file) == 0 && is_written;
}

char *write_beside(const char *path, const void *bytes, size_t length, mode_t mode)
{
    char *temporary = formatted("%s.%d.tmp", path, getpid());
    int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (write_and_close(descriptor, bytes, length))
        return temporary;
    int error = errno;
    if (descriptor >= 0)
        unlink(temporary);
    free(temporary);
    errno = error;
    return NULL;
}

bool replace_file(const char *path, const char *text)
{
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return write_and_close(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE),
                               text, strlen(text));

    char *parent = formatted("%.*s.", (int)(basename(path) - path), path);
    char *temporary =
        make_folders(parent) ? write_beside(path, text, strlen(text), DEFFILEMODE) : NULL;
    bool is_written = temporary != NULL && rename(temporary, path) == 0;
    free(temporary);
    free(parent);
    return is_written;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void remove_folder(const char *path)
{
    /* A process that was left running may add a journal meanwhile. */
    for (int round = 0; round < REMOVAL_ROUNDS && access(path, F_OK) == 0; round++)
        nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void remove_temporary_folders(void)
{
    while (temporary_count > 0 && getpid() == owner)
        remove_folder(temporaries[--temporary_count]);
}

char *temporary_folder_in(const char *parent)
{
    char *path = formatted("%s/gcstress-XXXXXX", parent);
    if (mkdtemp(path) == NULL)
        fail("cannot make a folder in %s: %m; set TMPDIR to a folder that you can write", parent);

    if (owner == 0) {
        owner = getpid();
        atexit(remove_temporary_folders);
    }
    APPEND(temporaries, temporary_count, path);
    return copy_of(path);
}

char *temporary_folder(void)
{
    const char *chosen = getenv("TMPDIR");
    char *parent = absolute_path(chosen != NULL && chosen[0] != '\0' ? chosen : P_tmpdir);
    char *path = temporary_folder_in(parent);
    free(parent);
    return path;
}
