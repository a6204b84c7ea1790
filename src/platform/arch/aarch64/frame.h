/* The aarch64 part of frame.h. A call leaves its return address in x30. The callee saves that just
 * above x29, and gcc puts the pair at the bottom of the frame, whereas clang puts it at the top. */
#ifndef GCSTRESS_PLATFORM_ARCH_AARCH64_FRAME_H
#define GCSTRESS_PLATFORM_ARCH_AARCH64_FRAME_H

enum { DWARF_FP = 29, DWARF_SP = 31, DWARF_RETURN = 30 };
enum { UNWIND_FRAME_BITS = 14, UNWIND_RETURN_BITS = 14, UNWIND_FP_BITS = 2 };

/* x19 to x29, and d8 to d15, in which a compiler may also keep a pointer. */
#define CALLEE_SAVED_REGISTERS                                                                     \
    19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 72, 73, 74, 75, 76, 77, 78, 79

/* clang's __builtin_dwarf_cfa gives the frame pointer instead. */
#ifdef __clang__
#define CALLERS_SP() __builtin_sponentry()
#else
#define CALLERS_SP() __builtin_dwarf_cfa()
#endif

/* Pointer authentication signs a saved return address in the bits that no address uses. */
static inline uintptr_t strip_pointer_signature(uintptr_t word)
{
    return word & (((uintptr_t)1 << ADDRESS_BITS) - 1);
}

static inline struct stack_start stack_start_above(const uintptr_t *frame, const void *sp)
{
    return (struct stack_start){frame[0], strip_pointer_signature(frame[1]), (uintptr_t)sp};
}

#define STACK_START() stack_start_above(__builtin_frame_address(0), CALLERS_SP())

/* x19 to x30, sp, and d8 to d15. */
struct raw_jmp_buf {
    uintptr_t registers[21];
};

__attribute__((returns_twice)) bool raw_setjmp(struct raw_jmp_buf *jump_buffer);
_Noreturn void raw_longjmp(const struct raw_jmp_buf *jump_buffer);

bool returns_from_signal(uintptr_t address);

/* The kernel points x29 just above the frame, whose size depends on the vector registers. */
static inline bool is_signal_frame(struct stack_start frame)
{
    enum { LEAST = sizeof(siginfo_t) + sizeof(ucontext_t), MOST = 256 << 10 };

    return frame.fp - frame.sp - LEAST < MOST && returns_from_signal(frame.address);
}

/* The first record after the registers is always that of the vectors: its size, and its magic. */
static inline uintptr_t signal_frame_marker(const struct sigaction *installed)
{
    (void)installed;
    return (uintptr_t)sizeof(struct fpsimd_context) << 32 | FPSIMD_MAGIC;
}

static inline const ucontext_t *signal_frame_context(const uintptr_t *mark)
{
    return (const ucontext_t *)((uintptr_t)mark - offsetof(ucontext_t, uc_mcontext.__reserved));
}

static inline uintptr_t context_return_address(const ucontext_t *context)
{
    return context_register(context, DWARF_RETURN);
}

static ALWAYS_INLINE void stack_wipe_calls(void)
{
    __asm__ volatile("movi v0.2d, #0\n"
                     ".set .Lwiped, 0\n"
                     ".rept 24\n"
                     ".set .Lwiped, .Lwiped - 32\n"
                     "stp q0, q0, [sp, #.Lwiped]\n"
                     ".endr\n"
                     ".irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18\n"
                     "mov x\\n, xzr\n"
                     ".endr"
                     :
                     :
                     : "v0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11",
                       "x12", "x13", "x14", "x15", "x16", "x17", "x18", "memory");
}

#endif
