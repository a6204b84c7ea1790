#include "platform/world/helper.h"

#include "platform/arch/frame.h"
#include "platform/compiler.h"
#include "platform/pages.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_BYTES = 256 << 10, FILES_AT_ONCE = 2 };

uintptr_t helper_signal_marker;

static char *stack;
static volatile bool finished, trying;
static bool shares_files, may_open;

/* libc's longjmp would run the cleanup handlers of the calling thread. */
static struct raw_jmp_buf jump_buffer;

static void on_bad_read(int number)
{
    if (trying)
        raw_longjmp(&jump_buffer);
    syscall(SYS_exit, number);
}

NOINLINE bool helper_try(void (*read)(uintptr_t from, uintptr_t to), uintptr_t from, uintptr_t to)
{
    if (raw_setjmp(&jump_buffer)) {
        trying = false;
        return false;
    }
    trying = true;
    read(from, to);
    trying = false;
    return true;
}

/* This makes the system call itself, since libc refuses to block its own two signals. */
static uint64_t set_mask(uint64_t mask)
{
    uint64_t old = 0;

    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof mask);
    return old;
}

static int helper_main(void *work)
{
    struct sigaction action = {.sa_handler = on_bad_read, .sa_flags = SA_NODEFER};

    /* __sigaction, because a program or a runtime may define a sigaction of its own. */
    extern int __sigaction(int, const struct sigaction *, struct sigaction *);
    __sigaction(SIGSEGV, &action, NULL);
    __sigaction(SIGBUS, &action, NULL);
    __sigaction(SIGBUS, NULL, &action);
    helper_signal_marker = signal_frame_marker(&action);
    __sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL},
                NULL); /* so that stops are reported */
    set_mask(~(UINT64_C(1) << (SIGSEGV - 1) | UINT64_C(1) << (SIGBUS - 1)));
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    (*(void (**)(void))work)();
    finished = true;
    return 0;
}

bool helper_run(void (*work)(void))
{
    if (stack == NULL && (stack = pages_map(STACK_BYTES)) == NULL)
        return false;

    uint64_t mask = set_mask(UINT64_MAX);
    finished = trying = false;
    may_open = false;
    shares_files = syscall(SYS_close_range, UINT_MAX, UINT_MAX, 0) == 0; /* Linux 5.9 and later */

    int flags =
        CLONE_VM | CLONE_FS | CLONE_VFORK | CLONE_UNTRACED | (shares_files ? CLONE_FILES : 0);
    int helper = clone(helper_main, stack + STACK_BYTES, flags, &work);
    if (helper > 0)
        syscall(SYS_wait4, helper, NULL, __WCLONE, NULL);
    set_mask(mask);
    return finished;
}

/* The program may have used up its descriptors, so the helper takes a table and a limit of its own.
 */
static bool make_room_for_files(void)
{
    struct rlimit limit;

    if (shares_files && syscall(SYS_close_range, 0, UINT_MAX, CLOSE_RANGE_UNSHARE) != 0)
        return false;
    for (int file = 0; !shares_files && file < FILES_AT_ONCE; file++)
        helper_close(file);
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < FILES_AT_ONCE) {
        limit.rlim_cur = FILES_AT_ONCE;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
    return true;
}

int helper_open(const char *path)
{
    may_open = may_open || make_room_for_files();
    return may_open ? (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY) : -1;
}

long helper_read(int file, void *buffer, size_t size, size_t offset)
{
    return syscall(SYS_pread64, file, buffer, size, offset);
}

void helper_close(int file)
{
    syscall(SYS_close, file);
}
