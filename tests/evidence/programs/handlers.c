/* Correct programs that handle the signals of a crash, and programs that die of them. */
#include "../../heap/programs/scenes.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

// NOLINTBEGIN(clang-analyzer-*): the misuse is on purpose

static sigjmp_buf recovery;
static volatile int calls;
static char *volatile page;
static struct sigaction former;

static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};

    sigaddset(&action.sa_mask, SIGUSR1);
    CHECK(sigaction(number, &action, &former) == 0);
}

static NOINLINE void touch(volatile char *address)
{
    *address = 1; /* the access */
}

static void open_page(int number, siginfo_t *info, void *context)
{
    sigset_t mask;

    sigprocmask(SIG_SETMASK, NULL, &mask);
    CHECK(info->si_addr == page && sigismember(&mask, SIGUSR1) && sigismember(&mask, number));
    calls++;
    mprotect(page, 1, PROT_READ | PROT_WRITE);
}

static void jump_back(int number, siginfo_t *info, void *context)
{
    calls++;
    siglongjmp(recovery, 1);
}

static void write_barrier(void)
{
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, open_page, 0);
    for (int i = 0; i < 1000; i++) {
        mprotect(page, 1, PROT_NONE);
        touch(page);
    }
    CHECK(calls == 1000);
}

static NOINLINE int recurse(int depth)
{
    volatile char frame[4096];

    frame[0] = (char)depth;
    return recurse(depth + 1) + frame[0];
}

static void stack_overflow(void)
{
    static char stack[64 << 10];

    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    handle(SIGSEGV, jump_back, SA_ONSTACK);
    while (calls < 2)
        if (sigsetjmp(recovery, 1) == 0)
            recurse(0);
}

static void caught_abort(void)
{
    handle(SIGABRT, jump_back, 0);
    if (sigsetjmp(recovery, 1) == 0)
        abort();
}

static void asking(void)
{
    struct sigaction now;

    handle(SIGSEGV, jump_back, SA_RESETHAND);
    CHECK(former.sa_handler == SIG_DFL && !(former.sa_flags & (SA_SIGINFO | SA_ONSTACK)));
    sigaction(SIGSEGV, NULL, &now);
    CHECK(now.sa_sigaction == jump_back && now.sa_flags & SA_RESETHAND);
    if (sigsetjmp(recovery, 1) == 0)
        touch(NULL);
    CHECK(signal(SIGSEGV, SIG_IGN) == SIG_DFL && __sysv_signal(SIGSEGV, SIG_DFL) == SIG_IGN);
    CHECK(signal(SIGSEGV, SIG_ERR) == SIG_ERR && __sysv_signal(SIGBUS, SIG_DFL) == SIG_DFL);
}

static void reset_in_vfork_child(void)
{
    handle(SIGSEGV, jump_back, 0);

    pid_t child = vfork();
    if (child == 0)
        _exit(signal(SIGSEGV, SIG_DFL) != (sighandler_t)jump_back);

    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    if (sigsetjmp(recovery, 1) == 0)
        touch(NULL);
}

static void unhandled(void)
{
    touch((char *)24); /* the call */
}

static void abort_in_handler(int number, siginfo_t *info, void *context)
{
    abort();
}

static void raise_again(int number, siginfo_t *info, void *context)
{
    sigaction(number, &former, NULL);
    raise(number);
}

static void reported_then_aborted(void)
{
    handle(SIGSEGV, abort_in_handler, 0);
    unhandled();
}

static void reported_then_raised(void)
{
    handle(SIGSEGV, raise_again, 0);
    unhandled();
}

static void reported_then_raised_at_once(void)
{
    handle(SIGSEGV, raise_again, SA_NODEFER);
    unhandled();
}

static void *unhandled_in_thread(void *unused)
{
    unhandled();
    return unused;
}

static void in_thread(void)
{
    pthread_join(start(unhandled_in_thread, NULL), NULL);
}

static void null_call(void)
{
    void (*volatile function)(void) = NULL;

    function(); /* the jump */
}

static void sent_by_another_process(void)
{
    pid_t parent = getpid();

    if (fork() == 0)
        _exit(kill(parent, SIGSEGV));
    for (;;)
        pause();
}

PLAY(SCENE(write_barrier), SCENE(stack_overflow), SCENE(caught_abort), SCENE(asking),
     SCENE(reset_in_vfork_child), SCENE(unhandled), SCENE(reported_then_aborted),
     SCENE(reported_then_raised), SCENE(reported_then_raised_at_once), SCENE(in_thread),
     SCENE(null_call), SCENE(sent_by_another_process))
// NOLINTEND(clang-analyzer-*)
