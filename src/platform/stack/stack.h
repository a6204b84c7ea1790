/* The calling thread's native stack. Nothing here allocates or takes a lock. */
#ifndef GCSTRESS_PLATFORM_STACK_STACK_H
#define GCSTRESS_PLATFORM_STACK_STACK_H

#include "platform/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The innermost return address outside the library that `wanted` accepts, among the first `depth`
 * of them, or NULL. */
const void *stack_find(bool (*wanted)(const void *address, void *data), void *data, size_t depth);

/* Where a walk starts: at the caller of the function that used STACK_START, while that runs. */
struct stack_start {
    uintptr_t fp, address, sp;
};

/* Volatile, since one wide load of two words that were just pushed would stall. */
static inline struct stack_start stack_start_above(const volatile uintptr_t *frame)
{
    return (struct stack_start){frame[0], frame[1], (uintptr_t)(frame + 2)};
}

#define STACK_START() stack_start_above(__builtin_frame_address(0))

/* Stores up to `depth` return addresses outside the library, innermost first; returns how many.
 * The nearer `start` is to the library's entry, the less there is to unwind. */
size_t stack_capture(const struct stack_start *start, const void **frames, size_t depth);

/* Zeroes the scratch registers and the 512 bytes below the stack pointer, which is as deep as the
 * frames go that have just served a request. Not for a leaf, whose locals lie there. */
static ALWAYS_INLINE void stack_wipe_calls(void)
{
    __asm__ volatile("pxor %%xmm0, %%xmm0\n"
                     ".set .Lwiped, 0\n"
                     ".rept 32\n"
                     ".set .Lwiped, .Lwiped - 16\n"
                     "movups %%xmm0, .Lwiped(%%rsp)\n"
                     ".endr\n"
                     ".irp scratch, ecx, edx, esi, edi, r8d, r9d, r10d, r11d\n"
                     "xor %%\\scratch, %%\\scratch\n"
                     ".endr"
                     :
                     :
                     : "xmm0", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "cc",
                       "memory");
}

enum { KEPT_REGISTERS = 6 };

/* All that the program still holds on this thread: its stack from `pointer` up, and rbx, rbp and
 * r12 to r15, which a call keeps. */
struct stack_edge {
    uintptr_t pointer;
    uintptr_t registers[KEPT_REGISTERS];
};

/* The thread as it was when it called `function` or, given NULL or a function that is not among
 * the nearest frames, when it called the library. False if the stack cannot be unwound. */
bool stack_edge(const void *function, struct stack_edge *edge);

#endif
