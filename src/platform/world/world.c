#include "platform/world/world.h"

#include "platform/compiler.h"
#include "platform/pages.h"
#include "platform/process.h"
#include "platform/text.h"
#include "platform/world/helper.h"
#include "platform/world/thread_stacks.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LINE_BYTES = 512, LISTING_BYTES = 8192, POLL_NS = 10000000 };

/* A thread may be in a sleep that nothing interrupts, such as a vfork whose child does not exec. */
#define STOP_TIMEOUT_NS UINT64_C(5000000000)

static const char forbidden[] = "a thread cannot be stopped: ptrace is forbidden, or the process "
                                "is already being traced";
static const char too_slow[] = "a thread cannot be stopped: it is stuck in the kernel";
static const char no_proc[] = "/proc cannot be read";
static const char no_memory[] = "there is no memory for it";

static struct world world;
static void (*pending_work)(const struct world *world);
static const char *failure;

/* Prepares a record after the last thread's, which may move the others. NULL without memory. */
static struct stopped_thread *next_thread(int tid)
{
    static struct growing_array array;
    struct stopped_thread *threads = array_reserve(&array, (world.count + 1) * sizeof *threads);

    if (threads == NULL) {
        failure = no_memory;
        return NULL;
    }
    world.threads = threads;
    memset(&threads[world.count], 0, sizeof *threads);
    threads[world.count].tid = tid;
    return &threads[world.count];
}

/* The path of a thread's file in /proc. The result is valid until the next call. */
static const char *proc_path(int tid, const char *name)
{
    static char buffer[64];
    struct text path = TEXT_IN(buffer);

    text_add(&path, "/proc/");
    text_add_number(&path, (uint64_t)world.process);
    text_add(&path, "/task/");
    if (tid != 0)
        text_add_number(&path, (uint64_t)tid);
    text_add(&path, name);
    return buffer;
}

static bool read_proc_file(int tid, const char *name, char line[LINE_BYTES])
{
    int file = helper_open(proc_path(tid, name));
    long count = helper_read(file, line, LINE_BYTES - 1, 0);

    helper_close(file);
    line[count > 0 ? count : 0] = '\0';
    return count > 0;
}

/* The main thread stays listed after it has ended, and then never stops. This is also true for an
 * id that belongs to another process. */
static bool has_ended(int tid)
{
    char first;

    return readlink(proc_path(tid, "/exe"), &first, 1) < 0 && (errno == ENOENT || errno == ESRCH);
}

/* Reads a thread that sleeps in the stub, without stopping it. Its /proc/TID/syscall ends with the
 * stack pointer and the pc. */
static bool read_if_in_stub(struct stopped_thread *thread)
{
    char line[LINE_BYTES];
    char *pc = read_proc_file(thread->tid, "/syscall", line) ? strrchr(line, ' ') : NULL;
    char *sp = pc == NULL ? NULL : memrchr(line, ' ', (size_t)(pc - line));

    return sp != NULL && resumed_call_read(thread, strtoul(pc, NULL, 16), strtoul(sp, NULL, 16));
}

static void ask_to_stop(int tid)
{
    struct stopped_thread *thread = next_thread(tid);

    if (thread == NULL)
        return;
    if (resumed_call_is_pending(tid) && read_if_in_stub(thread)) {
        world.count++;
    } else if (syscall(SYS_ptrace, PTRACE_SEIZE, tid, 0L, 0L) == 0) {
        syscall(SYS_ptrace, PTRACE_INTERRUPT, tid, 0L, 0L);
        thread->traced = true;
        world.count++;
    } else if (errno != ESRCH && !has_ended(tid)) {
        failure = forbidden;
    }
}

static bool read_if_stopped(struct stopped_thread *thread)
{
    siginfo_t change = {0};

    /* WNOWAIT leaves the stop unreaped, so a stop for a signal still delivers the signal when the
     * helper ends. */
    syscall(SYS_waitid, P_PID, thread->tid, &change, WSTOPPED | WNOWAIT | WNOHANG | __WALL, NULL);
    return change.si_pid != 0 && stopped_thread_read(thread);
}

/* A thread that exits before it stops keeps a stack pointer of 0. */
static void await_stop(struct stopped_thread *thread, uint64_t deadline)
{
    const uint64_t child_changed = UINT64_C(1) << (SIGCHLD - 1);

    while (thread->traced && !read_if_stopped(thread) && !has_ended(thread->tid)) {
        if (process_time_ns() > deadline) {
            failure = too_slow;
            return;
        }
        syscall(SYS_rt_sigtimedwait, &child_changed, NULL, &(struct timespec){.tv_nsec = POLL_NS},
                sizeof child_changed);
    }
}

/* Whether the thread is among the first `known`. /proc lists threads in the same order each time,
 * so the search goes on from where it last ended. */
static bool is_known(int tid, size_t known)
{
    static size_t cursor;

    for (size_t i = 0; i < known; i++, cursor++)
        if (world.threads[cursor % known].tid == tid)
            return true;
    return tid == world.threads[0].tid;
}

/* Asks each thread in /proc that is not yet known to stop. Returns how many are listed, or 0 if the
 * caller is not among them. */
static size_t ask_new_threads_to_stop(void)
{
    _Alignas(struct dirent64) char listing[LISTING_BYTES];
    int folder = helper_open(proc_path(0, ""));
    size_t known = world.count, listed = 0;
    bool saw_caller = false;
    long size;

    while ((size = syscall(SYS_getdents64, folder, listing, sizeof listing)) > 0) {
        const struct dirent64 *entry;

        for (char *at = listing; at < listing + size; at += entry->d_reclen) {
            entry = (const struct dirent64 *)at;
            int tid = (int)strtol(entry->d_name, NULL, 10);

            listed += tid != 0;
            saw_caller |= tid == world.threads[0].tid;
            if (tid != 0 && failure == NULL && !is_known(tid, known))
                ask_to_stop(tid);
        }
    }
    helper_close(folder);
    if (failure == NULL && size < 0)
        failure = no_proc;
    return saw_caller ? listed : 0;
}

/* This waits even after a failure, since each of these threads may have a system call to resume. */
static void await_stops(size_t first, uint64_t deadline)
{
    for (size_t i = first; i < world.count; i++)
        await_stop(&world.threads[i], deadline);
}

static void ask_listed_thread_to_stop(int tid)
{
    if (failure == NULL && !is_known(tid, world.count) && !resumed_call_is_pending(tid) &&
        !has_ended(tid))
        ask_to_stop(tid);
}

static void stop_others(void)
{
    uint64_t deadline = process_time_ns() + STOP_TIMEOUT_NS;
    size_t known, listed = 0, listed_before;

    /* glibc's list comes first, because it needs no file to be opened; see helper_open. */
    listed_threads_each(ask_listed_thread_to_stop);
    await_stops(1, deadline);

    /* Repeat until nothing changes: a thread may start another before it stops, and one that ends
     * can cut a listing short. */
    do {
        known = world.count;
        listed_before = listed;
        listed = ask_new_threads_to_stop();
        await_stops(known, deadline);
    } while (failure == NULL && (world.count > known || listed != listed_before));
    if (failure == NULL && listed == 0)
        failure = no_proc;
}

/* The kernel lets the threads run again when the helper exits. */
static void stop_and_work(void)
{
    if (!__libc_single_threaded)
        stop_others();
    if (failure == NULL)
        pending_work(&world);
}

/* Enters the calling thread as the first of the world, and runs the helper. */
static void try_stop(const struct caller_context *program)
{
    static const size_t saved_registers[] = {CALLEE_SAVED_REGISTERS};

    world.count = 0;
    struct stopped_thread *caller = next_thread((int)syscall(SYS_gettid));
    if (caller == NULL)
        return;
    for (size_t i = 0; i < CALLEE_SAVED_COUNT; i++)
        caller->registers[saved_registers[i] < GENERAL_REGISTERS ? saved_registers[i]
                                                                 : GENERAL_REGISTERS + i] =
            program->registers[i];
    caller->dead_below = caller->sp = program->sp;
    caller->thread_pointer = (uintptr_t)__builtin_thread_pointer();
    world.count = 1;
    failure = NULL;
    resumed_calls_close_gate();
    if (!helper_run(stop_and_work))
        failure = "a helper process could not run";
    resumed_calls_open_gate();
}

bool world_interrupted_a_call(void)
{
    for (size_t i = 0; i < world.count; i++)
        if (world.threads[i].interrupted)
            return true;
    return false;
}

const char *world_stop(const struct caller_context *program,
                       void (*work)(const struct world *world))
{
    if ((failure = why_helper_is_unsafe()) != NULL)
        return failure;
    world.process = (int)syscall(SYS_getpid);
    pending_work = work;
    try_stop(program);

    /* Under Yama, a child may trace its parent only with permission. This grants it to the
     * process's own descendants, for one attempt. */
    if (failure == forbidden && prctl(PR_SET_PTRACER, (unsigned long)world.process) == 0) {
        try_stop(program);
        prctl(PR_SET_PTRACER, 0UL);
    }
    return failure;
}
