/* The functions that have to be written in assembly, for x86-64. */
#include "platform/arch/code.h"

#include "platform/stack/stack.h"

/* The frame holds six integer arguments, two spare words, eight vector arguments, and the count of
 * those for a variadic call. A conservative collector scans it, so it keeps nothing else. */
// clang-format off
__asm__(".pushsection .text\n"
        ".balign " QUOTE(THUNK_BYTES) "\n"
        ".globl thunk_table\n"
        ".hidden thunk_table\n"
        ".type thunk_table, @function\n"
        "thunk_table:\n"
        ".cfi_startproc\n"
        ".set thunk_index, 0\n"
        ".rept " QUOTE(THUNKS) "\n"
        "    endbr64\n"
        "    mov $thunk_index, %r11d\n"
        "    jmp 1f\n"
        "    .balign " QUOTE(THUNK_BYTES) "\n"
        "    .set thunk_index, thunk_index + 1\n"
        ".endr\n"
        "1:  sub $200, %rsp\n"
        ".cfi_adjust_cfa_offset 200\n"
        "    mov %rdi, 0(%rsp); mov %rsi, 8(%rsp); mov %rdx, 16(%rsp); mov %rcx, 24(%rsp)\n"
        "    mov %r8, 32(%rsp); mov %r9, 40(%rsp); movq $0, 48(%rsp); movq $0, 56(%rsp)\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "    movups %xmm\\n, 64 + 16 * \\n(%rsp)\n"
        ".endr\n"
        "    movzbl %al, %eax\n"
        "    mov %rax, 192(%rsp)\n"
        "    mov %r11, %rdi\n"
        "    mov %rsp, %rsi\n"
        "    mov 200(%rsp), %rdx\n"
        "    call thunk_dispatch\n"
        "    mov %rax, %r11\n"
        "    mov 0(%rsp), %rdi; mov 8(%rsp), %rsi; mov 16(%rsp), %rdx; mov 24(%rsp), %rcx\n"
        "    mov 32(%rsp), %r8; mov 40(%rsp), %r9; mov 192(%rsp), %rax\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "    movups 64 + 16 * \\n(%rsp), %xmm\\n\n"
        ".endr\n"
        "    add $200, %rsp\n"
        ".cfi_adjust_cfa_offset -200\n"
        "    jmp *%r11\n"
        ".cfi_endproc\n"
        ".size thunk_table, . - thunk_table\n"
        ".popsection\n");
// clang-format on

/* The stack pointer moves first, so that valgrind sees writes to a live frame. */
// clang-format off
__attribute__((naked, no_stack_protector)) void scrub_dead_stack(void)
{
    __asm__("sub $" QUOTE(SCRUB_BYTES) ", %rsp\n"
            ".cfi_adjust_cfa_offset " QUOTE(SCRUB_BYTES) "\n"
            "mov %rsp, %rdi\n"
            "mov $" QUOTE(SCRUB_BYTES) ", %ecx\n"
            "xor %eax, %eax\n"
            "rep stosb\n"
            "add $" QUOTE(SCRUB_BYTES) ", %rsp\n"
            ".cfi_adjust_cfa_offset -" QUOTE(SCRUB_BYTES) "\n"
            "xor %edx, %edx\n"
            "xor %esi, %esi\n"
            "xor %r8d, %r8d\n"
            "xor %r9d, %r9d\n"
            "xor %r10d, %r10d\n"
            "xor %r11d, %r11d\n"
            "ret\n");
}
// clang-format on
