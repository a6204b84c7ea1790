/* How to step from a frame to its caller, read from a module's .eh_frame.
 *
 * Nearly all compiled code needs only a distance from the stack pointer or the frame pointer, and
 * such a rule is small enough to cache. Reading one allocates nothing and takes no lock. */
#ifndef GCSTRESS_PLATFORM_STACK_UNWIND_RULE_H
#define GCSTRESS_PLATFORM_STACK_UNWIND_RULE_H

#include "platform/arch/frame.h"

enum unwind_kind {
    UNWIND_OUTERMOST, /* there is no caller, or nothing says where it is */
    UNWIND_FROM_SP,
    UNWIND_FROM_FP,
    UNWIND_COMPLEX, /* it takes a whole unwinder, as a signal's frame does */
};

/* The caller's stack pointer is `frame_words` above the register that `kind` names. Below it lie
 * `return_gap` other words and then the return address. The caller's frame pointer is `fp_slot`
 * words below the top of the return address, or is unchanged if that is 0. */
struct unwind_rule {
    enum unwind_kind kind;
    unsigned frame_words; /* fits in UNWIND_FRAME_BITS */
    unsigned return_gap;  /* fits in UNWIND_RETURN_BITS */
    unsigned fp_slot;     /* fits in UNWIND_FP_BITS */
};

struct unwind_rule unwind_rule_at(uintptr_t instruction);

#endif
