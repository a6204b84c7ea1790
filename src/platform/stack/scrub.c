#include "platform/stack/scrub.h"

#include "platform/compiler.h"

/* In assembly, because a compiler pads a frame, and a stale pointer survives in the padding.
 * The stack pointer moves first, so that valgrind sees writes to a live frame. */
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
