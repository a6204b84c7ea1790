#include "platform/arch/stopped_thread.h"

#include "platform/compiler.h"
#include "platform/text.h"

#include <assert.h>
#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    /* The kernel's own ERESTARTNOHAND: call again, or give EINTR if a signal's handler runs. */
    RESTART_UNLESS_HANDLED = 514,
    IOVEC_LIMIT = 128,  /* this many take less stack than a signal's frame would */
    MEMORY_DEVICES = 1, /* the major number of /dev/urandom and /dev/zero */
    KERNEL_LOG = 11,    /* the one of them that gives a record at a time */
    PATH_BYTES = 64,
    PENDING_SLOTS = 4096,
};

/* What the stub saves. It lies at the thread's stack pointer, and the assembly below spells out its
 * offsets. */
struct frame {
    uint64_t rip, rsp, rdi, rsi, rdx, r10;
    uint64_t done; /* bytes that the interrupted call had already transferred */
    uint64_t result;
    _Atomic uint32_t *pending_count;                        /* in `pending` */
    uint64_t rbx, rbp, r12, r13, r14, r15, r8, r9, fs_base; /* the stub leaves these alone */
};

/* Follows the frame, for what is left of a writev or a sendmsg. */
struct rest {
    struct msghdr message;
    struct iovec iovecs[];
};

static_assert(offsetof(struct frame, done) == 48 && offsetof(struct frame, result) == 56 &&
                  offsetof(struct frame, pending_count) == 64,
              "stub");

__attribute__((used)) static _Atomic uint32_t gate_closed;

/* Counts the threads in the stub, by their ids modulo its length. It is only a hint. */
static _Atomic uint32_t pending[PENDING_SLOTS];

extern HIDDEN const char resumed_call_return[];

/* The stub: it makes the call, waits while the gate is closed, adds `done` to the result, and
 * returns to the program. It may use rcx and r11, which a system call destroys anyway. The escapes
 * tell an unwinder that the caller's stack pointer is at 8(%rsp) and the return address at (%rsp),
 * as a cancelled thread needs. */
// clang-format off
__asm__(".pushsection .text\n"
        ".type resumed_call, @function\n"
        "resumed_call:\n"
        "    .cfi_startproc\n"
        "    .cfi_escape 0x0f, 3, 0x77, 8, 0x06\n"
        "    .cfi_escape 0x10, 16, 2, 0x77, 0\n"
        "    syscall\n"
        "resumed_call_return:\n"
        "    mov %rax, 56(%rsp)\n"
        "1:  mov gate_closed(%rip), %edx\n"
        "    test %edx, %edx\n"
        "    jz 2f\n"
        "    lea gate_closed(%rip), %rdi\n"
        "    mov $" QUOTE(FUTEX_WAIT_PRIVATE) ", %esi\n"
        "    xor %r10d, %r10d\n"
        "    mov $" QUOTE(SYS_futex) ", %eax\n"
        "    syscall\n"
        "    jmp 1b\n"
        "2:  mov 64(%rsp), %rax\n"
        "    lock decl (%rax)\n"
        "    mov 56(%rsp), %rax\n"
        "    mov 48(%rsp), %rcx\n"
        "    jrcxz 3f\n"
        "    test %rax, %rax\n"     /* an error after some bytes gives those bytes */
        "    cmovs %rdx, %rax\n"
        "    add %rcx, %rax\n"
        "3:  mov 16(%rsp), %rdi\n"
        "    mov 24(%rsp), %rsi\n"
        "    mov 32(%rsp), %rdx\n"
        "    mov 40(%rsp), %r10\n"
        "    mov (%rsp), %rcx\n"
        "    mov 8(%rsp), %rsp\n"
        "    .cfi_def_cfa %rsp, 0\n"
        "    .cfi_register %rip, %rcx\n"
        "    jmp *%rcx\n"
        "    .cfi_endproc\n"
        ".size resumed_call, . - resumed_call\n"
        ".popsection\n");
// clang-format on

/* Sends the thread into the stub, unless it is there. `extra` bytes follow the frame. */
static struct frame *enter_stub(struct user_regs_struct *r, size_t extra)
{
    if (r->rip != (uintptr_t)resumed_call_return) {
        struct frame *frame = (struct frame *)((r->rsp - RED_ZONE - extra) & -sizeof r->rsp) - 1;

        *frame = (struct frame){r->rip, r->rsp, r->rdi, r->rsi, r->rdx, r->r10,
                                0,      0,      NULL,   r->rbx, r->rbp, r->r12,
                                r->r13, r->r14, r->r15, r->r8,  r->r9,  r->fs_base};
        r->rsp = (uintptr_t)frame;
        r->rip = (uintptr_t)resumed_call_return;
    }
    r->rax = (uint64_t)-RESTART_UNLESS_HANDLED;
    return (struct frame *)r->rsp;
}

/* Continues a transfer of one buffer after its first `done` bytes. False if none are left. */
static bool resume_bytes(struct user_regs_struct *r, size_t done)
{
    if (done >= r->rdx)
        return false;
    enter_stub(r, 0)->done += done;
    r->rsi += done;
    r->rdx -= done;
    return true;
}

/* The same for writev and sendmsg. The remaining iovecs are copied, since the program's may not be
 * changed. */
static bool resume_iovecs(struct user_regs_struct *r, size_t done, struct msghdr message)
{
    size_t into = done;

    for (; message.msg_iovlen > 0 && into >= message.msg_iov->iov_len; message.msg_iovlen--)
        into -= message.msg_iov++->iov_len;
    if (message.msg_iovlen == 0 || message.msg_iovlen > IOVEC_LIMIT)
        return false;

    size_t size = message.msg_iovlen * sizeof *message.msg_iov;
    struct frame *frame = enter_stub(r, sizeof(struct rest) + size);
    struct rest *rest = (struct rest *)(frame + 1);

    frame->done += done;
    memmove(rest->iovecs, message.msg_iov, size);
    rest->iovecs[0].iov_base = (char *)rest->iovecs[0].iov_base + into;
    rest->iovecs[0].iov_len -= into;
    rest->message = (struct msghdr){.msg_iov = rest->iovecs, .msg_iovlen = message.msg_iovlen};
    if (r->orig_rax == SYS_sendmsg) {
        r->rsi = (uintptr_t)&rest->message;
    } else {
        r->rsi = (uintptr_t)rest->iovecs;
        r->rdx = message.msg_iovlen;
    }
    return true;
}

/* A path to the file that a call's first argument names. The helper does not share the program's
 * descriptors. */
static const char *file_of(int tid, const struct user_regs_struct *r)
{
    static char buffer[PATH_BYTES];
    struct text path = TEXT_IN(buffer);

    text_add(&path, "/proc/");
    text_add_number(&path, (uint64_t)tid);
    text_add(&path, "/fd/");
    text_add_number(&path, (uint32_t)r->rdi);
    return buffer;
}

static bool is_stream(const char *socket)
{
    char protocol[PATH_BYTES] = "";

    getxattr(socket, "system.sockprotoname", protocol, sizeof protocol - 1);
    return strstr(protocol, "TCP") != NULL || strcmp(protocol, "UNIX-STREAM") == 0;
}

static bool never_reads_short(const char *file)
{
    struct stat status;

    return stat(file, &status) == 0 && S_ISCHR(status.st_mode) &&
           major(status.st_rdev) == MEMORY_DEVICES && minor(status.st_rdev) != KERNEL_LOG;
}

/* If the stop failed the thread's system call or cut it short, sets the registers so that the stub
 * finishes it. */
static bool redirect(int tid, struct user_regs_struct *r)
{
    long call = (long)r->orig_rax, result = (long)r->rax;

    /* Close has done its work even when it fails. */
    if (call >= 0 && call != SYS_close && result == -EINTR)
        return enter_stub(r, 0) != NULL;
    if (result <= 0)
        return false;

    /* A short transfer is continued. If the stop was not the cause, the rest meets the same cause
     * again and fails. */
    switch (call) {
    case SYS_write:
    case SYS_sendto:
        return resume_bytes(r, r->rax);
    case SYS_recvfrom:
        return (r->r10 & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && is_stream(file_of(tid, r)) &&
               resume_bytes(r, r->rax);
    case SYS_read:
        return r->rax < r->rdx && never_reads_short(file_of(tid, r)) && resume_bytes(r, r->rax);
    case SYS_getrandom:
        if (r->rax >= r->rsi)
            return false;
        enter_stub(r, 0)->done += (uint64_t)result;
        r->rdi += (uint64_t)result;
        r->rsi -= (uint64_t)result;
        return true;
    case SYS_writev:
        return resume_iovecs(r, r->rax,
                             (struct msghdr){.msg_iov = (void *)r->rsi, .msg_iovlen = r->rdx});
    case SYS_sendmsg:
        return resume_iovecs(r, r->rax, *(const struct msghdr *)r->rsi);
    default:
        return false;
    }
}

/* Redirects an interrupted call and counts it as pending. Returns whether it changed the
 * registers. */
static bool resume_call(int tid, struct user_regs_struct *r)
{
    if (!redirect(tid, r))
        return false;

    struct frame *frame = (struct frame *)r->rsp;
    if (frame->pending_count == NULL) {
        frame->pending_count = &pending[tid % PENDING_SLOTS];
        ++*frame->pending_count;
    }
    return true;
}

static void take_registers(struct stopped_thread *thread, const struct user_regs_struct *r)
{
    const uintptr_t general[GENERAL_REGISTERS] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                                                  r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
                                                  r->r12, r->r13, r->r14, r->r15};

    memcpy(thread->registers, general, sizeof general);
    thread->sp = r->rsp;
    thread->dead_below = r->rsp - RED_ZONE;
    thread->thread_pointer = r->fs_base;
}

bool stopped_thread_read(struct stopped_thread *thread)
{
    struct user_regs_struct registers;
    struct iovec vectors = {thread->registers + GENERAL_REGISTERS,
                            VECTOR_WORDS * sizeof(uintptr_t)};

    if (syscall(SYS_ptrace, PTRACE_GETREGS, thread->tid, 0L, &registers) != 0)
        return false;
    take_registers(thread, &registers);

    /* Vector registers are stale at a system call, which C code reaches through a function. */
    if ((long)registers.orig_rax < 0)
        syscall(SYS_ptrace, PTRACE_GETREGSET, thread->tid, (long)NT_X86_XSTATE, &vectors);
    if (resume_call(thread->tid, &registers))
        syscall(SYS_ptrace, PTRACE_SETREGS, thread->tid, 0L, &registers);
    return true;
}

bool resumed_call_is_pending(int tid)
{
    return pending[tid % PENDING_SLOTS] != 0;
}

bool resumed_call_read(struct stopped_thread *thread, uintptr_t pc, uintptr_t sp)
{
    const struct frame *f = (const struct frame *)sp;

    if (pc != (uintptr_t)resumed_call_return)
        return false;
    take_registers(thread, &(struct user_regs_struct){.rsp = f->rsp,
                                                      .rdi = f->rdi,
                                                      .rsi = f->rsi,
                                                      .rdx = f->rdx,
                                                      .r10 = f->r10,
                                                      .rbx = f->rbx,
                                                      .rbp = f->rbp,
                                                      .r12 = f->r12,
                                                      .r13 = f->r13,
                                                      .r14 = f->r14,
                                                      .r15 = f->r15,
                                                      .r8 = f->r8,
                                                      .r9 = f->r9,
                                                      .fs_base = f->fs_base});
    return true;
}

void resumed_calls_close_gate(void)
{
    /* A full fence: a thread that is then seen asleep in the stub will find the gate closed. */
    atomic_store(&gate_closed, 1);
}

void resumed_calls_open_gate(void)
{
    /* Pairs with the stub's load. */
    atomic_store_explicit(&gate_closed, 0, memory_order_release);
    syscall(SYS_futex, &gate_closed, FUTEX_WAKE_PRIVATE, INT_MAX);
}
