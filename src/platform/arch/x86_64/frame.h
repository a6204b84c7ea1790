/* The x86-64 part of frame.h. A call pushes its return address, so that is always the word just
 * below the caller's stack pointer. */
#ifndef GCSTRESS_PLATFORM_ARCH_X86_64_FRAME_H
#define GCSTRESS_PLATFORM_ARCH_X86_64_FRAME_H

enum { DWARF_FP = 6, DWARF_SP = 7, DWARF_RETURN = 16 };
enum { UNWIND_FRAME_BITS = 16, UNWIND_RETURN_BITS = 0, UNWIND_FP_BITS = 6 };

/* rbx, rbp, and r12 to r15. */
#define CALLEE_SAVED_REGISTERS 3, 6, 12, 13, 14, 15

/* Volatile, since one wide load of two words that were just pushed would stall. */
static inline struct stack_start stack_start_above(const volatile uintptr_t *frame)
{
    return (struct stack_start){frame[0], frame[1], (uintptr_t)(frame + 2)};
}

#define STACK_START() stack_start_above(__builtin_frame_address(0))

struct raw_jmp_buf {
    void *words[5];
};

#define raw_setjmp(jump_buffer) __builtin_setjmp((jump_buffer)->words)
#define raw_longjmp(jump_buffer) __builtin_longjmp((jump_buffer)->words, 1)

static inline uintptr_t strip_pointer_signature(uintptr_t word)
{
    return word;
}

/* libc has an unwind table for its return from a signal. */
static inline bool is_signal_frame(struct stack_start frame)
{
    (void)frame;
    return false;
}

/* A frame starts with the handler's return address, and the context follows. */
static inline uintptr_t signal_frame_marker(const struct sigaction *installed)
{
    return (uintptr_t)installed->sa_restorer;
}

static inline const ucontext_t *signal_frame_context(const uintptr_t *mark)
{
    return (const ucontext_t *)(mark + 1);
}

static inline uintptr_t context_return_address(const ucontext_t *context)
{
    return *(const uintptr_t *)context_sp(context);
}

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

#endif
