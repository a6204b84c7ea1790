#include "journal/file.h"

#include "journal/format.h"
#include "platform/compiler.h"
#include "platform/pages.h"
#include "platform/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The file is sparse and doubles, so a program that drops its privileges still has room. */
enum { FIRST_SIZE = 64 << 10 };

static struct {
    char *bytes;
    size_t size, ready;
    dev_t device;
    ino_t inode;
    char *path;
} file;

/* The bare system call is no cancellation point. */
static int open_new(const char *path)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

static int open_first_free(const char *folder)
{
    for (uint64_t number = 0;; number++) {
        struct text path = text_in(file.path, PATH_MAX + 1);

        text_add(&path, folder);
        text_add(&path, "/");
        text_add_number(&path, (uint64_t)getpid());
        text_add(&path, "-");
        text_add_number(&path, number);
        text_add(&path, JOURNAL_SUFFIX);

        int descriptor = open_new(file.path);
        if (descriptor < 0 && errno == ENOENT) {
            make_folders(file.path);
            descriptor = open_new(file.path);
        }
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
}

static bool refuse(int error)
{
    errno = error;
    return false;
}

static bool lengthen(size_t least)
{
    struct stat status;
    struct rlimit limit;
    size_t size = FIRST_SIZE;

    while (size < least)
        size *= 2;
    /* Passing the limit would raise SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size)
        size = limit.rlim_cur / PAGE_BYTES * PAGE_BYTES;
    if (size < least)
        return refuse(EFBIG);
    if (stat(file.path, &status) != 0)
        return false;
    if (status.st_dev != file.device || status.st_ino != file.inode)
        return refuse(ENOENT);
    if (truncate(file.path, (off_t)size) != 0)
        return false;
    file.size = size;
    return true;
}

bool file_provide(size_t size)
{
    for (; file.ready < size; file.ready += PAGE_BYTES) {
        uint64_t *word = (uint64_t *)(file.bytes + file.ready);

        if (file.ready == file.size && !lengthen(file.ready + PAGE_BYTES))
            return false;
        /* Any call that stores to the page will do: where we would get a signal, it fails. */
        if (syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, word, sizeof *word) != 0)
            return refuse(ENOSPC);
        *word = 0;
    }
    return true;
}

static bool map_file(int descriptor)
{
    struct stat status;

    if (fstat(descriptor, &status) != 0)
        return false;
    file.device = status.st_dev;
    file.inode = status.st_ino;
    file.size = file.ready = 0;
    file.bytes = pages_map(JOURNAL_LIMIT);
    if (!file.bytes)
        return refuse(ENOMEM);
    if (syscall(SYS_mmap, file.bytes, (size_t)JOURNAL_LIMIT, PROT_READ | PROT_WRITE,
                MAP_SHARED | MAP_FIXED, descriptor, 0L) != -1) {
        /* Reading ahead would only fill the cache with holes. */
        syscall(SYS_madvise, file.bytes, (size_t)JOURNAL_LIMIT, MADV_RANDOM);
        if (file_provide(PAGE_BYTES))
            return true;
    }
    pages_unmap(file.bytes, JOURNAL_LIMIT);
    file.bytes = NULL;
    return false;
}

void *file_create(const char *folder)
{
    static char path[PATH_MAX + 1];

    file.path = path;

    int descriptor = open_first_free(folder);
    if (descriptor < 0)
        return NULL;

    bool mapped = map_file(descriptor);
    int error = errno;
    if (!mapped)
        unlink(file.path);
    syscall(SYS_close, descriptor);
    errno = error;
    return file.bytes;
}

void file_disown(void)
{
    if (!file.bytes)
        return;
    pages_unmap(file.bytes, JOURNAL_LIMIT);
    syscall(SYS_mmap, file.bytes, file.ready, PROT_READ | PROT_WRITE,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0L);
    file.bytes = NULL;
}
