/* How a CPU's stack frames are laid out. Each CPU's frame.h defines the names below.
 *
 *   DWARF_FP, DWARF_SP, DWARF_RETURN  DWARF's numbers for those registers and the return address
 *   CALLEE_SAVED_REGISTERS            its numbers for the callee-saved registers, as a list
 *   UNWIND_FRAME_BITS, UNWIND_RETURN_BITS, UNWIND_FP_BITS
 *                                     what the fields of a usual unwind_rule need
 *   STACK_START()                     the stack_start of the function that uses it
 *   raw_setjmp(buffer)                is false at first, and true when raw_longjmp(buffer) comes
 *                                     back to it; unlike longjmp, that runs no cleanup handlers */
#ifndef GCSTRESS_PLATFORM_ARCH_FRAME_H
#define GCSTRESS_PLATFORM_ARCH_FRAME_H

#include "platform/arch/arch.h"

#include <signal.h>
#include <stdbool.h>

/* A function's caller as it will be after the return: its frame pointer, the return address and
 * its stack pointer. It is valid while the function runs. */
struct stack_start {
    uintptr_t fp, address, sp;
};

/* A return address that was read from the stack, without any signature that the CPU has added. */
static inline uintptr_t strip_pointer_signature(uintptr_t word);

/* Whether a frame that has no unwind table is a signal's, which libgcc can step over. */
static inline bool is_signal_frame(struct stack_start frame);

/* Each signal frame holds a certain word, by which a scan of a stack can recognise it. The first
 * function finds that word, given an action that has been installed. The second gives a frame's
 * context from the address of the word. */
static inline uintptr_t signal_frame_marker(const struct sigaction *installed);
static inline const ucontext_t *signal_frame_context(const uintptr_t *mark);

/* Where the function will return to, in a context that makecontext has just prepared. */
static inline uintptr_t context_return_address(const ucontext_t *context);

/* Zeroes the scratch registers, and the dead frames that have just served a request, so that no
 * stale pointer keeps a block alive. A leaf function may not use it, since its locals may lie below
 * the stack pointer. */
static ALWAYS_INLINE void stack_wipe_calls(void);

#ifdef __x86_64__
#include "platform/arch/x86_64/frame.h"
#else
#include "platform/arch/aarch64/frame.h"
#endif

enum { CALLEE_SAVED_COUNT = sizeof((char[]){CALLEE_SAVED_REGISTERS}) };

#endif
