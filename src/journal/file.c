#include "journal/file.h"

#include "journal/format.h"
#include "platform/compiler.h"
#include "platform/pages.h"
#include "platform/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PRIVATE = 0600, SHARED = 0666 };

/* The file is sparse, and grows by this factor. */
enum { FIRST_SIZE = 64 << 10, GROWTH = 4, VIEWS = 6 };

static_assert(FIRST_SIZE * GROWTH * GROWTH * GROWTH * GROWTH * GROWTH == JOURNAL_LIMIT,
              "the last view holds the largest file");

/* Each view maps the file from its start, and is larger than the last. The older ones stay mapped,
 * since callers hold pointers into them. To map the largest size at once would break programs that
 * limit or lock their memory. */
static struct {
    struct view {
        char *bytes;
        size_t size;
    } views[VIEWS];
    _Atomic size_t view_count;
    size_t size, ready;
    dev_t device;
    ino_t inode;
} file;

static char file_path[PATH_MAX + 1];

/* Unlike libc's open, the bare system call is not a cancellation point. */
static int open_new(const char *path)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE);
}

static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

/* Creates PID-N.journal with the first N that is not taken. A pid recurs after an exec. */
static int open_first_free(const char *folder, bool make_folder)
{
    for (uint64_t number = 0;; number++) {
        struct text path = text_in(file_path, PATH_MAX + 1);

        text_add(&path, folder);
        text_add(&path, "/");
        text_add_number(&path, (uint64_t)getpid());
        text_add(&path, "-");
        text_add_number(&path, number);
        text_add(&path, JOURNAL_SUFFIX);

        int descriptor = open_new(file_path);
        if (descriptor < 0 && errno == ENOENT && make_folder) {
            make_folders(file_path);
            descriptor = open_new(file_path);
        }
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
}

static bool fail_with(int error)
{
    errno = error;
    return false;
}

static const struct view *newest_view(void)
{
    return &file.views[file.view_count - 1];
}

void *file_at(size_t offset)
{
    return newest_view()->bytes + offset;
}

size_t file_offset_of(const void *address)
{
    for (size_t i = file.view_count; i-- > 0;)
        if ((uintptr_t)address - (uintptr_t)file.views[i].bytes < file.views[i].size)
            return (uintptr_t)address - (uintptr_t)file.views[i].bytes;
    return 0;
}

/* The first view needs the descriptor, and each later one is a longer copy of that mapping. */
static bool add_view(size_t size, int descriptor)
{
    char *bytes = pages_map(size);

    if (!bytes)
        return fail_with(ENOMEM);

    long result = descriptor >= 0 ? syscall(SYS_mmap, bytes, size, PROT_READ | PROT_WRITE,
                                            MAP_SHARED | MAP_FIXED, descriptor, 0L)
                                  : syscall(SYS_mremap, file.views[0].bytes, 0L, size,
                                            MREMAP_MAYMOVE | MREMAP_FIXED, bytes);
    if (result == -1) {
        pages_unmap(bytes, size);
        return false;
    }
    /* Read-ahead would only fill the page cache with the file's holes. */
    syscall(SYS_madvise, bytes, size, MADV_RANDOM);
    file.views[file.view_count] = (struct view){bytes, size};
    file.view_count++;
    return true;
}

/* qemu-user cannot copy a mapping, so there the file is opened again. */
static bool add_view_by_name(size_t size)
{
    struct stat status;
    int descriptor = (int)syscall(SYS_openat, AT_FDCWD, file_path, O_RDWR | O_CLOEXEC);

    if (descriptor < 0)
        return false;

    bool added = fstat(descriptor, &status) == 0 && status.st_dev == file.device &&
                 status.st_ino == file.inode && add_view(size, descriptor);
    syscall(SYS_close, descriptor);
    return added;
}

/* Makes the file longer. With no descriptor open, that is done by name, after a check that the name
 * still leads to the same file. */
static bool lengthen(void)
{
    struct stat status;
    struct rlimit limit;

    if (file.size == newest_view()->size && !add_view(GROWTH * file.size, -1) &&
        !add_view_by_name(GROWTH * file.size))
        return false;

    size_t size = newest_view()->size;
    /* Passing the limit would raise SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size)
        size = limit.rlim_cur / page_size() * page_size();
    if (size <= file.size)
        return fail_with(EFBIG);
    if (stat(file_path, &status) != 0)
        return false;
    if (status.st_dev != file.device || status.st_ino != file.inode)
        return fail_with(ENOENT);
    if (truncate(file_path, (off_t)size) != 0)
        return false;
    file.size = size;
    return true;
}

/* Signals are blocked, because a handler that forked here would leave its child lengthening the
 * parent's file. */
static bool lengthen_without_signals(void)
{
    uint64_t all = UINT64_MAX, mask;

    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &mask, sizeof mask);

    bool lengthened = lengthen();
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    return lengthened;
}

bool file_extend_to(size_t size)
{
    for (; file.ready < size; file.ready += page_size()) {
        if (file.ready == file.size && !lengthen_without_signals())
            return false;

        uint64_t *word = file_at(file.ready);
        /* On a full disk a store of ours would raise SIGBUS, but a system call that stores to the
         * page only fails. So the kernel touches the page first; any call that writes a word will
         * do. */
        if (syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, word, sizeof *word) != 0)
            return fail_with(ENOSPC);
        *word = 0;
    }
    return true;
}

static bool map_file(int descriptor, mode_t mode)
{
    struct stat status;

    if (fstat(descriptor, &status) != 0)
        return false;
    /* The file is lengthened by name, so it must stay writable whatever the umask is, and in a hunt
     * also after the process has become another user. */
    if ((status.st_mode & mode) != mode)
        fchmod(descriptor, mode);
    file.device = status.st_dev;
    file.inode = status.st_ino;
    file.size = file.ready = 0;
    return add_view(FIRST_SIZE, descriptor) && file_extend_to(page_size());
}

/* Touches JOURNAL_LOST_FILE, to tell the command that a journal is missing. Returns NULL, and keeps
 * errno. */
static void *report_loss(const char *folder)
{
    int error = errno;
    struct text path = text_in(file_path, PATH_MAX + 1);

    text_add(&path, folder);
    text_add(&path, "/" JOURNAL_LOST_FILE);
    utimensat(AT_FDCWD, file_path, NULL, 0);
    errno = error;
    return NULL;
}

void *file_create(const char *folder, enum folder_use use)
{
    int descriptor = open_first_free(folder, use == FOLDER_MADE_ON_NEED);
    if (descriptor < 0)
        return report_loss(folder);

    bool mapped = map_file(descriptor, use == FOLDER_OF_HUNT ? SHARED : PRIVATE);
    int error = errno;
    if (!mapped) {
        file_detach();
        unlink(file_path);
    }
    syscall(SYS_close, descriptor);
    errno = error;
    return mapped ? file_at(0) : report_loss(folder);
}

bool file_stop_sharing(void)
{
    int descriptor = (int)syscall(SYS_openat, AT_FDCWD, file_path, O_RDONLY | O_CLOEXEC);

    file.inode = 0;
    if (descriptor < 0)
        return false;
    for (const struct view *view = file.views; view < file.views + file.view_count; view++)
        syscall(SYS_mmap, view->bytes, view->size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_NORESERVE | MAP_FIXED, descriptor, 0L);
    syscall(SYS_close, descriptor);
    return true;
}

void file_detach(void)
{
    for (const struct view *view = file.views; view < file.views + file.view_count; view++)
        syscall(SYS_mmap, view->bytes, view->size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0L);
    file.view_count = 0;
}
