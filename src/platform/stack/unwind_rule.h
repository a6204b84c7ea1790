/* How to step from a frame to its caller, read from a module's .eh_frame.
 *
 * Nearly all compiled code needs only a distance from the stack pointer or the frame pointer, and
 * such a rule is small enough to cache. Reading one allocates nothing and takes no lock. */
#ifndef GCSTRESS_PLATFORM_STACK_UNWIND_RULE_H
#define GCSTRESS_PLATFORM_STACK_UNWIND_RULE_H

#include <stdint.h>

enum unwind_kind {
    UNWIND_OUTERMOST, /* there is no caller, or nothing says where it is */
    UNWIND_FROM_SP,
    UNWIND_FROM_FP,
    UNWIND_INTRICATE, /* as for a signal's frame: it takes a whole unwinder */
};

/* DWARF's numbers for the registers of x86-64. */
enum { DWARF_RBX = 3, DWARF_RBP = 6, DWARF_RSP = 7, DWARF_R12 = 12, DWARF_RETURN = 16 };

enum { UNWIND_FRAME_BITS = 16, UNWIND_SLOT_BITS = 6 };

/* The caller's stack pointer is `frame_words` above the register that `kind` names, and the return
 * address is the word below it. */
struct unwind_rule {
    enum unwind_kind kind;
    unsigned frame_words; /* fits in UNWIND_FRAME_BITS */
    unsigned fp_slot;     /* the caller's frame pointer is this many words below; 0 if unchanged */
};

/* The rule for an instruction, given the .eh_frame_hdr of its module. */
struct unwind_rule unwind_rule_at(const void *eh_frame_hdr, uintptr_t instruction);

#endif
