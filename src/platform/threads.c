#include "platform/threads.h"

#include "platform/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int thread_id(void)
{
    return gettid();
}

bool thread_exists(int id)
{
    return syscall(SYS_tgkill, getpid(), id, 0) == 0 || errno != ESRCH;
}

bool thread_own_name(char name[THREAD_NAME_SIZE])
{
    return syscall(SYS_prctl, PR_GET_NAME, name) == 0;
}

bool thread_name(int id, char name[THREAD_NAME_SIZE])
{
    char buffer[48];
    struct text path = TEXT_IN(buffer);

    if (id == thread_id())
        return thread_own_name(name);
    text_add(&path, "/proc/self/task/");
    text_add_number(&path, (uint64_t)id);
    text_add(&path, "/comm");

    /* Raw system calls are used because they are not cancellation points. */
    long file = syscall(SYS_openat, AT_FDCWD, buffer, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;

    long length = syscall(SYS_read, file, name, (size_t)THREAD_NAME_SIZE);
    syscall(SYS_close, file);
    if (length <= 0)
        return false;
    name[length - 1] = '\0'; /* the newline */
    return true;
}
