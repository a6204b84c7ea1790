/* The functions that have to be written in assembly, for aarch64. */
#include "platform/arch/code.h"

#include "platform/arch/frame.h"
#include "platform/stack/stack.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* `hint 34` is `bti c`, which marks the target of an indirect call. Older cores ignore it. */
// clang-format off
#define BEGIN(name)                                                                                \
    ".pushsection .text\n"                                                                         \
    ".balign " QUOTE(THUNK_BYTES) "\n"                                                             \
    ".globl " #name "; .hidden " #name "; .type " #name ", %function\n"                            \
    #name ":\n"                                                                                    \
    ".cfi_startproc\n"
#define LANDING_PAD "hint 34\n"
#define END(name) ".cfi_endproc; .size " #name ", . - " #name "; .popsection\n"

/* The frame holds x0 to x5, two spare words, x6 to x8, a zero, q0 to q7, x29 and x30. A
 * conservative collector scans it, so every word is written. Any call may destroy x17. */
__asm__(BEGIN(thunk_table)
        ".set thunk_index, 0\n"
        ".rept " QUOTE(THUNKS) "\n"
             LANDING_PAD
        "    mov x17, #thunk_index\n"
        "    b 1f\n"
        "    .balign " QUOTE(THUNK_BYTES) "\n"
        "    .set thunk_index, thunk_index + 1\n"
        ".endr\n"
        "1:  sub sp, sp, #240\n"
        ".cfi_def_cfa_offset 240\n"
        "    stp x29, x30, [sp, #224]\n"
        ".cfi_offset x29, -16; .cfi_offset x30, -8\n"
        "    add x29, sp, #224\n"
        "    stp x0, x1, [sp]; stp x2, x3, [sp, #16]; stp x4, x5, [sp, #32]\n"
        "    stp xzr, xzr, [sp, #48]; stp x6, x7, [sp, #64]; stp x8, xzr, [sp, #80]\n"
        "    stp q0, q1, [sp, #96]; stp q2, q3, [sp, #128]\n"
        "    stp q4, q5, [sp, #160]; stp q6, q7, [sp, #192]\n"
        "    mov x0, x17\n"
        "    mov x1, sp\n"
        "    mov x2, x30\n"
        "    bl thunk_dispatch\n"
        "    mov x17, x0\n"
        "    ldp x0, x1, [sp]; ldp x2, x3, [sp, #16]; ldp x4, x5, [sp, #32]\n"
        "    ldp x6, x7, [sp, #64]; ldr x8, [sp, #80]\n"
        "    ldp q0, q1, [sp, #96]; ldp q2, q3, [sp, #128]\n"
        "    ldp q4, q5, [sp, #160]; ldp q6, q7, [sp, #192]\n"
        "    ldp x29, x30, [sp, #224]\n"
        ".cfi_restore x29; .cfi_restore x30\n"
        "    add sp, sp, #240\n"
        ".cfi_def_cfa_offset 0\n"
        "    br x17\n"
        END(thunk_table));

/* The stack pointer moves first, so that valgrind sees writes to a live frame. */
__asm__(BEGIN(scrub_dead_stack)
             LANDING_PAD
        "    mov x0, sp\n"
        "    sub sp, sp, #" QUOTE(SCRUB_BYTES) "\n"
        ".cfi_def_cfa_offset " QUOTE(SCRUB_BYTES) "\n"
        "    movi v0.2d, #0\n"
        "1:  stp q0, q0, [x0, #-32]!\n"
        "    cmp sp, x0\n"
        "    b.ne 1b\n"
        "    add sp, sp, #" QUOTE(SCRUB_BYTES) "\n"
        ".cfi_def_cfa_offset 0\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18\n"
        "    mov x\\n, xzr\n"
        ".endr\n"
        "    ret\n"
        END(scrub_dead_stack));

/* Stores or loads the registers of the raw_jmp_buf at x0, with the stack pointer in x1. */
#define MOVE_REGISTERS(pair, single)                                                               \
    pair " x19, x20, [x0];" pair " x21, x22, [x0, #16];" pair " x23, x24, [x0, #32]\n"             \
    pair " x25, x26, [x0, #48];" pair " x27, x28, [x0, #64];" pair " x29, x30, [x0, #80]\n"        \
    single " x1, [x0, #96];" pair " d8, d9, [x0, #104];" pair " d10, d11, [x0, #120]\n"            \
    pair " d12, d13, [x0, #136];" pair " d14, d15, [x0, #152]\n"

__asm__(BEGIN(raw_setjmp)
             LANDING_PAD
        "    mov x1, sp\n"
             MOVE_REGISTERS("stp", "str")
        "    mov w0, #0\n"
        "    ret\n"
        END(raw_setjmp));

__asm__(BEGIN(raw_longjmp)
             LANDING_PAD
             MOVE_REGISTERS("ldp", "ldr")
        "    mov sp, x1\n"
        "    mov w0, #1\n"
        "    ret\n"
        END(raw_longjmp));
// clang-format on

/* Probes an address without a fault. sigprocmask reads the mask before it rejects the operation, so
 * it gives EFAULT for a bad address and EINVAL for a good one. */
static bool is_readable(uintptr_t address)
{
    enum { NO_OPERATION = -1 };
    int saved = errno;

    syscall(SYS_rt_sigprocmask, NO_OPERATION, address, NULL, sizeof(uint64_t));

    bool readable = errno == EINVAL;
    errno = saved;
    return readable;
}

bool returns_from_signal(uintptr_t address)
{
    static const uint32_t call[] = {0xd2801168, 0xd4000001}; /* mov x8, #SYS_rt_sigreturn; svc #0 */

    return is_readable(address) && memcmp((const void *)address, call, sizeof call) == 0;
}
