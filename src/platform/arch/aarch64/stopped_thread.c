/* No system call is resumed on aarch64. Its kernel returns a result in the register of the first
 * argument, and by the time of the stop it has forgotten that the thread was in a call. A tracer
 * could not tell its own EINTR from that of a signal, so a thread sees the stop as it would a
 * debugger's. */
#include "platform/arch/stopped_thread.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

enum { NEON_WORDS = 32 * 2, FIRST_SAVED_VECTOR = 8, LAST_SAVED_VECTOR = 15, CALL_NUMBER = 8 };

static bool read_set(int tid, long set, void *into, size_t size)
{
    return syscall(SYS_ptrace, PTRACE_GETREGSET, tid, set, &(struct iovec){into, size}) == 0;
}

static bool is_system_call(int tid, uintptr_t instruction)
{
    const uint32_t svc = 0xd4000001;
    uint64_t code = 0;

    syscall(SYS_ptrace, PTRACE_PEEKTEXT, tid, instruction, &code);
    return (uint32_t)code == svc;
}

/* For a thread that is about to return from a system call: whether that failed with EINTR or ended
 * early. */
static bool seems_interrupted(const struct user_regs_struct *r)
{
    long result = (long)r->regs[0];
    bool is_short = result > 0 && r->regs[0] < r->regs[2];

    switch (r->regs[CALL_NUMBER]) {
    case SYS_write:
    case SYS_sendto:
        return result == -EINTR || is_short;
    case SYS_recvfrom:
        return result == -EINTR || (is_short && r->regs[3] & MSG_WAITALL);
    default:
        return result == -EINTR;
    }
}

bool stopped_thread_read(struct stopped_thread *thread)
{
    struct user_regs_struct r;
    uintptr_t *vectors = thread->registers + GENERAL_REGISTERS;

    if (!read_set(thread->tid, NT_PRSTATUS, &r, sizeof r) ||
        !read_set(thread->tid, NT_ARM_TLS, &thread->thread_pointer, sizeof thread->thread_pointer))
        return false;
    memcpy(thread->registers, r.regs, sizeof r.regs);
    thread->dead_below = thread->sp = r.sp;
    read_set(thread->tid, NT_PRFPREG, vectors, NEON_WORDS * sizeof *vectors);

    /* To restart a call, the kernel has moved the thread back to it. */
    bool after_call = is_system_call(thread->tid, r.pc - sizeof(uint32_t));
    if (!after_call && !is_system_call(thread->tid, r.pc)) {
        read_set(thread->tid, NT_ARM_SVE, vectors + NEON_WORDS,
                 (VECTOR_WORDS - NEON_WORDS) * sizeof *vectors);
        return true;
    }
    /* C code reaches a system call through a function, and a call preserves only the low halves of
     * v8 to v15. The rest is stale, and must not keep blocks alive. */
    for (size_t word = 0; word < NEON_WORDS; word++)
        if (word % 2 != 0 || word / 2 < FIRST_SAVED_VECTOR || word / 2 > LAST_SAVED_VECTOR)
            vectors[word] = 0;
    thread->interrupted = after_call && seems_interrupted(&r);
    return true;
}

bool resumed_call_is_pending(int tid)
{
    (void)tid;
    return false;
}

bool resumed_call_read(struct stopped_thread *thread, uintptr_t pc, uintptr_t sp)
{
    (void)thread, (void)pc, (void)sp;
    return false;
}

void resumed_calls_close_gate(void)
{
}

void resumed_calls_open_gate(void)
{
}
