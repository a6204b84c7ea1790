#include "platform/message.h"

#include "platform/compiler.h"
#include "platform/process.h"
#include "platform/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Above the numbers that a program expects from open, and below the usual limit. */
enum { SPARE_DESCRIPTOR = 200 };

static int descriptor = -1;
static struct {
    dev_t device;
    ino_t inode;
    bool is_device;
} stderr_file;

void message_start(void)
{
    struct stat file;

    if (fstat(STDERR_FILENO, &file) != 0)
        return;
    descriptor = STDERR_FILENO;
    stderr_file.device = file.st_dev;
    stderr_file.inode = file.st_ino;
    stderr_file.is_device = S_ISCHR(file.st_mode);
}

bool message_goes_to_terminal(void)
{
    return stderr_file.is_device && isatty(descriptor);
}

static bool is_stderr_file(int candidate)
{
    struct stat file;

    return descriptor >= 0 && fstat(candidate, &file) == 0 && file.st_dev == stderr_file.device &&
           file.st_ino == stderr_file.inode;
}

void message_keep_open(void)
{
    int saved = errno;

    if (descriptor == STDERR_FILENO && is_stderr_file(descriptor)) {
        descriptor = -1;
        for (int least = SPARE_DESCRIPTOR; descriptor < 0 && least > STDERR_FILENO; least /= 2)
            descriptor = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, least);
    }
    errno = saved;
}

void message_forked(void)
{
    if (descriptor > STDERR_FILENO && is_stderr_file(descriptor)) {
        syscall(SYS_close, descriptor);
        descriptor = -1;
    }
}

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* A closed pipe, a file at its size limit and a background terminal each raise a signal that could
 * kill or stop the program. So those are blocked, and any that this write raised is consumed. */
static void write_without_signals(const struct iovec *parts, size_t count)
{
    const uint64_t raised = SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ);
    uint64_t blocked = raised | SIGNAL_BIT(SIGTTOU), before, pending = 0;
    long written;

    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &before, sizeof blocked);
    syscall(SYS_rt_sigpending, &pending, sizeof pending);
    do
        written = syscall(SYS_writev, descriptor, parts, count);
    while (written < 0 && errno == EINTR);
    if (written < 0) {
        uint64_t ours = raised & ~pending;

        syscall(SYS_rt_sigtimedwait, &ours, NULL, &(struct timespec){0}, sizeof ours);
    }
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
}

void message_write(const char *line)
{
    int saved = errno;
    char buffer[192];
    struct text prefix = TEXT_IN(buffer);

    text_add(&prefix, "gcstress: ");
    text_add_escaped(&prefix, process_own_name(), 36);
    text_add(&prefix, "[");
    text_add_number(&prefix, (uint64_t)getpid());
    text_add(&prefix, "]: ");

    struct iovec parts[] = {{buffer, prefix.length}, {(char *)line, strlen(line)}, {"\n", 1}};
    if (is_stderr_file(descriptor))
        write_without_signals(parts, COUNT_OF(parts));
    errno = saved;
}
