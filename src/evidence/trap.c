/* What the library does with a signal: it reports a trapped use, or records the stack of a crash.
 */
#include "core/thread.h"
#include "evidence/guard.h"
#include "evidence/signals.h"
#include "evidence/tag.h"
#include "evidence/verifier.h"
#include "platform/arch/arch.h"
#include "platform/pages.h"
#include "platform/text.h"

#include <limits.h>
#include <setjmp.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

enum { WALK_LIMIT = 512 };

/* All that a handler works on. An alternate signal stack may be too small to hold it. */
static struct {
    _Atomic pid_t owner; /* the thread that uses the rest, or 0 */
    sigjmp_buf recovery;
    struct fault fault;
    ucontext_t *context;
    mcontext_t registers;
    struct place place;
    char script[PATH_MAX];
    const void *frames[DEPTH_LIMIT];
    size_t depth, walked;
    unsigned handlers; /* how many times the walk has passed through the library's handler */
    bool is_in_handler;
} work;

/* After the first fault, a runtime's report of the crash may itself touch dead memory. */
static atomic_bool is_explained;
static THREAD_LOCAL volatile bool is_trying;

/* The latest fault that the processor raised on this thread. */
static THREAD_LOCAL struct {
    int signal;
    const void *address;
} latest;

void crash_is_explained(void)
{
    is_explained = true;
}

void traps_rearm(void)
{
    is_explained = false;
}

void trap_recover(void)
{
    if (is_trying)
        siglongjmp(work.recovery, 1);
}

/* Another thread's turn is short. A forked child may inherit one that never ends. */
static bool lock_work(void)
{
    enum { POLL_NS = 1000000, POLLS = 2000 };

    for (int i = 0; i < POLLS && work.owner != gettid(); i++) {
        if (atomic_compare_exchange_strong(&work.owner, &(pid_t){0}, gettid()))
            return true;
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = POLL_NS}, NULL); /* no cancellation */
    }
    return false;
}

/* Runs a step that reads memory which the bug may have damaged. */
static void try_step(void (*step)(void))
{
    unsigned uncounted = this_thread.uncounted;
    sigset_t faults, former;

    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    sigaddset(&faults, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &faults, &former);
    if (sigsetjmp(work.recovery, 0) == 0) {
        is_trying = true;
        step();
    }
    is_trying = false;
    while (this_thread.uncounted > uncounted)
        uncounted_end();
    pthread_sigmask(SIG_SETMASK, &former, NULL);
}

/* Keeps the frames beyond the outermost of the library's handlers. Those before it belong to the
 * program's handler, which has reported the crash and raised another signal. */
static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *unused)
{
    int was_interrupted;
    uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);

    (void)unused;
    if (is_signal_handler(_Unwind_GetRegionStart(context))) {
        work.is_in_handler = true;
    } else if (work.is_in_handler && was_interrupted) {
        work.is_in_handler = false;
        work.handlers++;
        work.depth = 0;
    }
    /* An interrupted frame has the instruction's own address, where the others have the next. */
    if (work.handlers > 0 && !work.is_in_handler && work.depth < DEPTH_LIMIT && address != 0 &&
        !module_holds(module_self(), (const void *)address))
        work.frames[work.depth++] = (const void *)(address + (was_interrupted != 0));
    return ++work.walked < WALK_LIMIT ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void unwind(void)
{
    /* The unwinder cannot step out of an address that has no code, as after a call of NULL. */
    if (latest.signal == SIGSEGV && (uintptr_t)latest.address == context_pc(work.context))
        context_undo_call(work.context);
    _Unwind_Backtrace(visit_frame, NULL);
}

static void locate(void)
{
    struct place place = {0};

    verifier_locate(&place);
    work.place = place;
    work.place.script = NULL;
    if (place.script) {
        struct text script = TEXT_IN(work.script);

        text_add(&script, place.script);
        work.place.script = work.script;
    }
}

static void explain(void)
{
    verifier_explain(&work.fault, work.fault.address);
}

static trace_id trace_interrupted(ucontext_t *context)
{
    work.frames[0] = (const void *)(context_pc(context) + 1);
    work.depth = 1;
    work.walked = work.handlers = 0;
    work.is_in_handler = false;
    work.place = (struct place){0};
    work.context = context;
    work.registers = context->uc_mcontext;
    try_step(unwind);
    context->uc_mcontext = work.registers;
    if (!this_thread.is_collecting)
        try_step(locate);
    return trace_of_frames(work.frames, work.depth, &work.place);
}

static void describe_block(struct fault *fault, const struct guarded_block *block)
{
    const unsigned char *address = fault->address;

    fault->class = block->is_freed ? FAULT_USE_AFTER_FREE : FAULT_OVERFLOW;
    fault->object.type = block->type;
    fault->object.made = block->made;
    fault->lost = block->freed;
    fault->suspects[0] = block->borrower;
    fault->size = block->size;
    /* A vector's read may begin before the block. */
    fault->offset = address > block->start ? (size_t)(address - block->start) : 0;
    if (block->guards_end)
        fault->flags |= JOURNAL_FAULT_OF_HEAP;
}

/* The program may have protected a part of its own block. */
static bool is_closed(const struct guarded_block *block, const unsigned char *address)
{
    return block->is_freed ||
           (block->guards_end &&
            page_start((uintptr_t)address) >= (uintptr_t)block->start + block->size &&
            page_start((uintptr_t)address) > (uintptr_t)block->start);
}

static bool is_bad_access(const siginfo_t *info)
{
    return (info->si_signo == SIGSEGV || info->si_signo == SIGBUS) && info->si_code > 0;
}

void trap_examine(const siginfo_t *info, ucontext_t *context)
{
    if (info->si_code > 0) {
        latest.signal = info->si_signo;
        latest.address = info->si_addr;
    }
    if (!is_bad_access(info) || is_explained)
        return;

    const struct fault *tagged = tag_fault((uintptr_t)info->si_addr);
    struct guarded_block block;
    bool is_guarded = guard_find(info->si_addr, &block) && is_closed(&block, info->si_addr);
    if ((!tagged && !is_guarded && !verifier_explains()) || !lock_work())
        return;

    struct fault *fault = &work.fault;
    enum access access = context_access(context);
    *fault = tagged ? *tagged : (struct fault){.class = FAULT_CRASH};
    fault->signal = info->si_signo;
    fault->address = info->si_addr;
    fault->moment = FOUND_AT_ACCESS;
    fault->flags |= access == ACCESS_READ ? JOURNAL_FAULT_READ : 0;
    fault->flags |= access == ACCESS_WRITE ? JOURNAL_FAULT_WRITE : 0;
    if (is_guarded)
        describe_block(fault, &block);
    /* A program may handle signals by the million, so an unknown one is not unwound yet. */
    if (fault->class != FAULT_CRASH)
        fault->used = trace_interrupted(context);
    try_step(explain);
    if (fault->class != FAULT_CRASH) {
        if (fault->used == NO_TRACE)
            fault->used = trace_interrupted(context);
        fault_report(fault);
        is_explained = true;
    }
    work.owner = 0;
}

void trap_crash(int number, const siginfo_t *info, ucontext_t *context)
{
    bool was_sent = info->si_code <= 0;

    /* Another process's signal is no crash, and may have come while this thread holds a lock. */
    if ((was_sent && info->si_pid != getpid()) || !journal_on_disk || is_explained || !lock_work())
        return;

    trace_id stack = trace_interrupted(context);
    bool follows_fault = latest.signal == number || (latest.signal != 0 && work.handlers > 1);
    work.fault = (struct fault){.class = FAULT_CRASH,
                                .used = stack,
                                .signal = follows_fault ? latest.signal : number,
                                .address = follows_fault ? latest.address : NULL};
    fault_report(&work.fault);
    is_explained = true;
    work.owner = 0;
}
