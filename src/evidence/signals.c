#include "evidence/signals.h"

#include "core/debugger.h"
#include "platform/elf/hook.h"
#include "platform/lock.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef void handler_fn(int number, siginfo_t *info, void *context);

enum { OWN_FLAGS = (int)(SA_SIGINFO | SA_RESETHAND) }; /* which the kernel is not given as asked */

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP};

/* What the program believes to be installed. The kernel has the rest of its struct sigaction. */
static struct disposition {
    handler_fn *_Atomic handler; /* NULL is SIG_DFL */
    _Atomic int flags;
} dispositions[SIGSYS];

static struct lock changing;
static bool is_started;

static bool is_crash_signal(int number)
{
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++)
        if (crash_signals[i] == number)
            return true;
    return false;
}

/* The signal is sent again with its own address, as a core should show it, and arrives when the
 * handler returns. */
static void die_by_default(int number, const siginfo_t *info)
{
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, info) != 0)
        raise(number);
}

/* True if a debugger has attached meanwhile. The instruction then runs again, and it stops there.
 */
static bool examine_and_await_debugger(const siginfo_t *info, ucontext_t *context)
{
    bool was_expected = debugger_is_expected();

    trap_examine(info, context);
    return was_expected && !debugger_is_expected();
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    struct disposition *disposition = &dispositions[number];
    int saved = errno;

    trap_recover();

    /* A child of vfork shares this memory, and one of a bare clone has no journal yet. */
    bool is_own_process = journal->pid == getpid();
    if (is_own_process && examine_and_await_debugger(info, context)) {
        errno = saved;
        return;
    }

    handler_fn *handler = is_own_process && disposition->flags & (int)SA_RESETHAND
                              ? atomic_exchange(&disposition->handler, NULL)
                              : disposition->handler;
    if (!handler && is_own_process) {
        trap_crash(number, info, context);
        debugger_await();
    }
    if (!handler)
        die_by_default(number, info);
    errno = saved;
    /* A handler that takes only the number ignores the other two. */
    if (handler)
        handler(number, info, context);
    atomic_signal_fence(memory_order_seq_cst); /* keeps this frame on the stack meanwhile */
}

bool is_signal_handler(uintptr_t function)
{
    return function == (uintptr_t)on_signal;
}

/* Gives the kernel what the program believes it has. */
static void remove_handler(int number)
{
    struct sigaction action;

    if (sigaction(number, NULL, &action) != 0 || action.sa_sigaction != on_signal)
        return;
    action.sa_sigaction = dispositions[number].handler;
    action.sa_flags = (action.sa_flags & ~OWN_FLAGS) | (dispositions[number].flags & OWN_FLAGS);
    if (!action.sa_sigaction)
        action.sa_flags = dispositions[number].flags;
    sigaction(number, &action, NULL);
}

/* An ignored signal is left so, since an exec must inherit that. */
static void install_handler(int number)
{
    struct sigaction action;

    if (sigaction(number, NULL, &action) != 0 || action.sa_handler == SIG_IGN)
        return;
    if (action.sa_sigaction != on_signal) {
        dispositions[number].flags = action.sa_flags;
        dispositions[number].handler = action.sa_sigaction;
    }
    action.sa_flags = (action.sa_flags & ~OWN_FLAGS) | SA_SIGINFO;
    if (!dispositions[number].handler)
        action.sa_flags |= SA_ONSTACK;
    action.sa_sigaction = on_signal;
    sigaction(number, &action, NULL);
}

/* Around the program's own call, which so sees and sets the real thing. Signals are blocked so that
 * a handler cannot come to wait for the lock. */
struct change {
    int number; /* 0 if there is nothing to do afterwards */
    sigset_t mask;
};

static void change_begin(struct change *change, int number)
{
    int saved = errno;

    change->number = is_crash_signal(number) && journal->pid == getpid() ? number : 0;
    if (change->number != 0) {
        sigset_t all;

        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &change->mask);
        lock_take(&changing);
    }
    if (is_crash_signal(number))
        remove_handler(number);
    errno = saved;
}

static void change_end(const struct change *change)
{
    int saved = errno;

    if (change->number != 0) {
        install_handler(change->number);
        lock_release(&changing);
        pthread_sigmask(SIG_SETMASK, &change->mask, NULL);
    }
    errno = saved;
}

enum { HOOK_SIGACTION, HOOK_SIGNAL, HOOK_SYSV_SIGNAL, HOOKS };
static struct hook hooks[HOOKS];

static int hooked_sigaction(int number, const struct sigaction *action, struct sigaction *former)
{
    struct change change;

    change_begin(&change, number);

    int result = ((__typeof__(sigaction) *)hooks[HOOK_SIGACTION].original)(number, action, former);
    change_end(&change);
    return result;
}

static sighandler_t call_signal(const struct hook *hook, int number, sighandler_t handler)
{
    struct change change;

    change_begin(&change, number);

    sighandler_t former = ((__typeof__(signal) *)hook->original)(number, handler);
    change_end(&change);
    return former;
}

static sighandler_t hooked_signal(int number, sighandler_t handler)
{
    return call_signal(&hooks[HOOK_SIGNAL], number, handler);
}

/* Under a strict standard of C, this is what signal compiles to. */
static sighandler_t hooked_sysv_signal(int number, sighandler_t handler)
{
    return call_signal(&hooks[HOOK_SYSV_SIGNAL], number, handler);
}

static struct hook hooks[HOOKS] = {
    {"sigaction", .replacement = (any_fn *)hooked_sigaction, .reach = REACH_POINTERS},
    {"signal", .replacement = (any_fn *)hooked_signal, .reach = REACH_POINTERS},
    {"__sysv_signal", .replacement = (any_fn *)hooked_sysv_signal, .reach = REACH_POINTERS},
};

void signals_start(void)
{
    struct module libc;

    /* A sanitizer or a chaining library that wraps sigaction has its own idea of the handlers. */
    if (!module_at((void *)sigaction, &libc) || !module_holds(&libc, symbol_first("sigaction"))) {
        journal_note("crashes get no stack, since another library wraps sigaction");
        return;
    }
    hooks_resolve(hooks, HOOKS, &libc);
    /* For the constructors of modules that are loaded later. */
    hooks_publish(hooks, HOOKS, &libc);
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++)
        install_handler(crash_signals[i]);
    is_started = true;
}

void signals_adopt(const struct module *module)
{
    if (is_started)
        hooks_apply(hooks, HOOKS, module);
}

void signals_forked(void)
{
    changing = (struct lock){LOCK_FREE};
}
