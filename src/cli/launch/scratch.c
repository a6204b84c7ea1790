#include "cli/launch/scratch.h"

#include "cli/base/fail.h"
#include "cli/base/files.h"
#include "journal/format.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Others may pass through such a folder, but not list it. */
enum { PASSABLE = 0711 };

char *scratch_folder(void)
{
    static char *folder;
    if (folder == NULL) {
        char *parent = temporary_folder();
        uint64_t secret[2];
        if (getentropy(secret, sizeof secret) != 0)
            fail("cannot choose a name for a folder in %s: %m", parent);
        folder = formatted("%s/%016" PRIx64 "%016" PRIx64, parent, secret[0], secret[1]);
        if (mkdir(folder, 0) != 0 || chmod(folder, PASSABLE) != 0 || chmod(parent, PASSABLE) != 0)
            fail("cannot make a folder in %s: %m; set TMPDIR to a folder that you can write",
                 parent);
        free(parent);
    }
    return copy_of(folder);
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
