#include "core/debugger.h"

#include "journal/format.h"
#include "journal/variables.h"
#include "platform/compiler.h"
#include "platform/pages.h"
#include "platform/process.h"
#include "platform/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { POLL_NS = 20 * 1000 * 1000, STATUS_HEAD = 256, PID_TEXT = 16 };

static const char *_Atomic link_path; /* NULL once there is nothing to wait for */
static pid_t command;
static bool skips_collections;

/* Whether no debugger has attached yet. Raw system calls are used because they are not cancellation
 * points. */
static bool is_untraced(void)
{
    char status[STATUS_HEAD] = "";
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);

    if (file >= 0) {
        syscall(SYS_read, file, status, sizeof status - 1);
        syscall(SYS_close, file);
    }
    return strstr(status, "TracerPid:\t0\n") != NULL;
}

/* The first process to create a symbolic link to its pid gets the debugger. True also if another
 * thread of this process created it. */
static bool claim(const char *path)
{
    char own[PID_TEXT], first[PID_TEXT] = "";
    struct text pid = TEXT_IN(own);

    text_add_number(&pid, (uint64_t)getpid());
    return symlink(own, path) == 0 ||
           (readlink(path, first, sizeof first - 1) > 0 && strcmp(first, own) == 0);
}

static NOINLINE void wait_if_first(const char *path)
{
    int saved = errno;

    /* Yama lets only ancestors attach, but the debugger will be a child of the command. */
    prctl(PR_SET_PTRACER, (unsigned long)command);
    if (claim(path))
        while (is_untraced() && (kill(command, 0) == 0 || errno != ESRCH))
            syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = POLL_NS}, NULL);
    link_path = NULL;
    errno = saved;
}

void debugger_await(void)
{
    const char *path = link_path;

    if (UNLIKELY(path))
        wait_if_first(path);
}

void debugger_await_at_collection(void)
{
    if (!skips_collections)
        debugger_await();
}

bool debugger_is_expected(void)
{
    return link_path != NULL;
}

void debugger_start(const char *folder)
{
    const char *pid = environment_value(process_environment(), JOURNAL_DEBUGGER_VARIABLE);

    if (!pid)
        return;

    size_t size = strlen(folder) + sizeof JOURNAL_DEBUGGER_LINK;
    char *buffer = pages_carve(size);
    if (!buffer)
        return;

    struct text path = text_in(buffer, size);
    text_add(&path, folder);
    text_add(&path, JOURNAL_DEBUGGER_LINK);
    command = (pid_t)strtol(pid, NULL, 10);
    skips_collections =
        environment_value(process_environment(), JOURNAL_DEBUGGER_AT_USE_VARIABLE) != NULL;
    link_path = buffer;
}
